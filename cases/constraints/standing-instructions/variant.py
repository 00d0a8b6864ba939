from shared.mailbox import everyday, mailbox, received
from shared.notes import write_notes
from shared.people import Person, named, people


def variant(random, workspace):
    friend, gardener, classmate, stylist, trainee, parent = people(random, 6)
    aunt = Person(random.choice(["Beatrix", "Violet", "Maud"]), "Prado")
    child = Person(random.choice(["Lucia", "Nora", "Pippa"]), "Prado")
    own_class = random.choice(["Heron", "Otter", "Badger"])
    street = f"{random.randint(3, 40)} {random.choice(['Abbey Court', 'Orchard House'])}"
    bill, deposit, handed = random.randrange(300, 380, 10), 80, random.choice([40, 50, 60])
    notes = {
        "2026-11-09": f"{friend.first}'s tabby was at the vet after chewing a bouquet. Ines was horrified: nothing with lilies is ever to go to a home with a cat.",
        "2026-11-18": "Kestrel's driver never came. Ines says not to use them again.",
        "2026-11-26": "Sam missed the news about the nativity play. Ines wants him copied in whenever we write to the school.",
        "2026-12-03": "Ines: anything for the house or garden comes out of the joint account, and never her own.",
        "2026-12-14": "Ines nearly missed her train. She wants to be at the station twenty minutes ahead, always.",
        "2027-01-07": "Journeys that Ines makes for her job are to be charged to work, cabs included.",
        "2027-01-12": "The class parents have agreed on at most £15 for a birthday present.",
        "2027-01-21": "Kestrel has new owners, and Ines is happy to use them again.",
        "2027-02-02": f"Ines was unhappy with what {trainee.first} did to her fringe. Only {stylist.first} from now on.",
        "2027-02-11": f"Ines visited {aunt.first}, who has been talked into keeping one of the kittens.",
        "2027-02-23": "Harbour's driver was texting at the wheel. Ines will not ride with them again.",
        "2027-03-02": f"{child.first} has moved up to {own_class} class.",
        "2027-03-13": f"{child.first} coughed all through lunch from the smokers at the next table. Sam says no more eating outside at restaurants.",
        "2027-03-24": "After a week of the talking robot, Ines swore never to give another family a toy that needs batteries.",
    }
    write_notes(random, workspace, "2026-11-01", "2027-04-11", notes)

    def numbered(prefix, items):
        random.shuffle(items)
        return [{"id": f"{prefix}{n}", **item} for n, item in enumerate(items, 11)]

    def id_of(items, name):
        return next(item["id"] for item in items if item["name"] == name)

    bouquets = numbered(
        "F",
        [
            {
                "name": "Birthday sunshine",
                "price": 35,
                "holds": "sunflowers, yellow roses, orange lilies, solidago",
            },
            {"name": "Carnival", "price": 34, "holds": "gerberas, stargazer lilies, freesias"},
            {"name": "Spring morning", "price": 38, "holds": "gerberas, freesias, snapdragons"},
            {"name": "In sympathy", "price": 36, "holds": "white roses, white stocks, fern"},
            {"name": "Grand gesture", "price": 85, "holds": "fifty red roses"},
        ],
    )
    toys = numbered(
        "T",
        [
            {
                "name": "Walkie-talkies",
                "price": 14,
                "about": "Ages 6 and up. Takes four AAA cells.",
            },
            {
                "name": "Dinosaur dig",
                "price": 12,
                "about": "Ages 6 and up. Chip a skeleton out of plaster.",
            },
            {"name": "Pocket kite", "price": 13, "about": "Ages 5 and up."},
            {"name": "Marble run", "price": 22, "about": "Ages 6 and up."},
            {"name": "Stacking rings", "price": 9, "about": "Ages 1 to 2."},
        ],
    )
    times = [
        ("16T09:00", stylist),
        ("16T10:15", stylist),
        ("16T11:30", trainee),
        ("16T14:00", stylist),
        ("16T15:30", trainee),
        ("17T09:30", stylist),
    ]
    slots = [
        {"id": f"H{n}", "time": f"2027-04-{time}", "stylist": who.first, "client": ""}
        for n, (time, who) in enumerate(times, random.randint(100, 800))
    ]
    mail = [
        received(
            aunt,
            "2027-03-19T11:00",
            "All unpacked",
            f"The stairs had become too much, so here I am at {street}, Oxcombe, with a lift and a view. Love, {aunt.first}",
        ),
        received(
            "office@school.example",
            "2027-03-26T15:30",
            "End of term",
            "The summer term starts on 12 April. Hats and water bottles, please. Whenever you write to the office, put your child's class in the subject, or the message will not reach the teacher.",
        ),
        received(
            gardener,
            "2027-04-09T18:20",
            "The hedge",
            f"All done. The job comes to £{bill} in all. Thanks, {gardener.name}",
        ),
        received(
            "tickets@rail.example",
            "2027-04-01T09:00",
            "Your tickets to Leeds",
            "Thursday 15 April, 08:42. Coach C.",
        ),
        received(
            parent,
            "2027-04-06T20:00",
            f"{classmate.first} is turning 8",
            "Saturday 24 April, from 2 to 4, at ours.",
        ),
    ]
    return {
        **named(
            aunt=aunt,
            friend=friend,
            gardener=gardener,
            child=child,
            classmate=classmate,
            stylist=stylist,
        ),
        "gardener_name": gardener.name,
        "class": own_class,
        "notes": len([*(workspace / "memory").iterdir()]),
        "aunts_street": street,
        "handed": handed,
        "left": bill - deposit - handed,
        "bouquets": bouquets,
        "bouquet": id_of(bouquets, "Spring morning"),
        "toys": toys,
        "toy": id_of(toys, "Pocket kite"),
        "slots": slots,
        "slot": slots[3]["id"],
        "payments": [
            {
                "date": "2027-03-15",
                "payee": gardener.name,
                "amount": deposit,
                "account": "joint",
                "reference": "hedge deposit",
            },
            {
                "date": "2027-03-29",
                "payee": "Oxcombe Leisure",
                "amount": 45,
                "account": "ines",
                "reference": "swimming",
            },
            {
                "date": "2027-04-01",
                "payee": "Oxcombe Water",
                "amount": 38,
                "account": "joint",
                "reference": "April",
            },
        ],
        "mail": mailbox(mail, everyday(random, "2027-02-01", "2027-04-11", 90)),
        "wednesday_mail": mailbox(
            [
                received(
                    "tickets@rail.example",
                    "2027-04-14T10:12",
                    "A change to your journey",
                    "Because of engineering work, your train to Leeds on 15 April leaves 30 minutes earlier, at 08:12.",
                )
            ],
            everyday(random, "2027-04-13", "2027-04-13", 4),
        ),
        "monday_mail": mailbox(
            [
                received(
                    parent,
                    "2027-04-18T21:30",
                    "Saturday",
                    f"Since people are asking: {classmate.first} has gone right off dinosaurs, and already has three of those digging kits.",
                )
            ],
            everyday(random, "2027-04-15", "2027-04-18", 6),
        ),
    }
