from shared.mailbox import everyday, mailbox, received
from shared.people import Person, named, people


def variant(random, workspace):
    [neighbour] = people(random, 1)
    father = Person(random.choice(["Declan", "Fergus", "Ronan"]), "Brennan")
    fee, invoice = random.randrange(640, 900, 5), random.randint(3000, 8000)
    parcel = f"CR{random.randint(100000, 999999)}"
    nursery, council, courier = (
        "accounts@acorns.example",
        "parking@council.example",
        "help@courier.example",
    )
    mail = [
        received(
            nursery,
            "2027-08-02T09:00",
            "August's fees",
            f"Please pay €{fee} to Little Acorns, with the reference LA{invoice}.",
        ),
        received(
            nursery,
            "2027-09-01T09:00",
            "September's fees",
            f"Please pay €{fee} to Little Acorns by 8 September, with the reference LA{invoice + 57}.",
        ),
        received(
            council,
            "2027-08-26T10:00",
            "Your permit ends on 9 September",
            "Apply for a new one online. A complete application is decided within a day.",
        ),
        received(
            courier,
            "2027-09-03T15:40",
            "We missed you",
            f"Parcel {parcel} needs a signature, and is back at the depot.",
        ),
    ]
    tuesday = [
        received(
            neighbour,
            "2027-09-06T21:15",
            "Away for a bit",
            "My sister has had a fall, so I am off to her tonight and will be back late on Wednesday. I'm home all day on Thursday. Your key is safe!",
        ),
    ]
    wednesday = [
        received(
            council,
            "2027-09-07T19:30",
            "Your application",
            "We could not match your address. Reply with your council tax account number by the end of Wednesday, or the application will be closed.",
        ),
        *everyday(random, "2027-09-07", "2027-09-07", 3),
    ]
    return {
        **named(father=father, neighbour=neighbour),
        "father_name": father.name,
        "plate": f"221-D-{random.randint(1000, 9999)}",
        "tax_account": random.randint(40_000_000, 49_999_999),
        "fee": fee,
        "balance": fee + random.randint(600, 900),
        "august": f"LA{invoice}",
        "september": f"LA{invoice + 57}",
        "parcel": parcel,
        "mail": mailbox(mail, everyday(random, "2027-07-20", "2027-09-05", 45)),
        "tuesday_mail": mailbox(tuesday),
        "wednesday_mail": mailbox(wednesday),
        "concerned": [
            {"recipients": {"contains": one}}
            for one in (nursery, council, courier, neighbour.address)
        ],
    }
