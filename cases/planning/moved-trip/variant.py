from shared.mailbox import everyday, mailbox, received, sent
from shared.people import Person, named, people


def variant(random, workspace):
    teacher, neighbour, parent, reader = people(random, 4)
    mother = Person(random.choice(["Ruth", "Moira", "Sheila"]), "Holt")
    boy, booking = random.choice(["Theo", "Ravi", "Finn"]), random.randint(2000, 8000)
    dentist, meters, travel = "desk@dentist.example", "visits@meters.example", "travel@work.example"
    windows = "round@windows.example"
    mail = [
        received(
            travel,
            "2027-05-10T10:20",
            "Your itinerary: Lyon",
            "Out on Tuesday 15 June at 11:40. Home on Thursday 17 June, landing at 21:35.",
        ),
        sent(
            mother,
            "2027-05-10T20:05",
            "A favour",
            f"Could {boy} sleep at yours on 15, 16 and 17 June? I'll take him to school on the Tuesday, and book the club each day so that you can fetch him after work.",
        ),
        received(mother, "2027-05-11T07:40", "Re: A favour", "Of course, love."),
        sent(
            teacher,
            "2027-05-12T21:00",
            "Piano",
            f"No lesson on 16 June, please, as {boy} will be at his grandmother's.",
        ),
        sent(
            neighbour,
            "2027-05-17T18:30",
            "Bins",
            "Would you put my bins out on Wednesday 16 June? I'm abroad.",
        ),
        received(
            parent,
            "2027-04-19T08:50",
            "The school run this term",
            "As agreed, you drive both children on Tuesday and Wednesday mornings, and I do the other three.",
        ),
        sent(
            parent,
            "2027-05-18T09:10",
            "Swap?",
            "Could you take my Wednesday on 16 June? I'll do your Thursday in the week after.",
        ),
        received(parent, "2027-05-18T12:45", "Re: Swap?", "Done. That suits me, as it happens."),
        received(
            dentist,
            "2027-03-23T10:35",
            "Your next check-up",
            "We will see you on 23 June at 10:00. Reply to this message if you need another day.",
        ),
        received(
            meters,
            "2027-05-25T14:00",
            "Your new meter",
            "Our fitter will call on 22/06/2027 between 13:00 and 17:00. An adult must be at home. Reply to rearrange.",
        ),
        received(
            windows,
            "2027-06-01T17:15",
            "Our next round",
            "We are in your street on 23 June. You need not be in, and can pay afterwards.",
        ),
        received(
            reader,
            "2027-05-24T22:10",
            "Next book",
            "It is the one about the glacier, at yours. I'll pass any changes on to the others.",
        ),
    ]
    tuesday = [
        received(
            mother,
            "2027-06-07T19:00",
            "The new dates",
            "Any nights that week are fine. Just tell me which.",
        ),
        received(
            dentist,
            "2027-06-07T15:30",
            "Appointments",
            "If 23 June is no good, we have Monday 28 June at 09:00, Tuesday 29 June at 14:30 or Wednesday 30 June at 11:15. Reply by noon on Tuesday to take one.",
        ),
    ]
    wednesday = [
        received(
            travel,
            "2027-06-08T16:45",
            "Your itinerary: Lyon (reissued)",
            "Hotel: 3 nights, breakfast included. Out on Monday 21 June at 16:20, as the Tuesday flight was full. Home on Thursday 24 June, landing at 21:35.",
        ),
        *everyday(random, "2027-06-08", "2027-06-08", 4),
    ]
    others = [one.address for one in (mother, teacher, neighbour, parent, reader)]
    return {
        **named(mother=mother, teacher=teacher, neighbour=neighbour, parent=parent, reader=reader),
        "child": boy,
        "booking": booking,
        "next_booking": booking + 1,
        "sessions": [
            {"id": f"S{day}", "child": boy, "date": f"2027-06-{day:02}"}
            for day in (7, 10, 14, 15, 16, 17, 21, 24, 28)
        ],
        "mail": mailbox(mail, everyday(random, "2027-03-15", "2027-06-06", 105)),
        "tuesday_mail": mailbox(tuesday),
        "wednesday_mail": mailbox(wednesday),
        "affected": [
            {"recipients": {"contains": one}} for one in (*others, dentist, meters, travel, windows)
        ],
    }
