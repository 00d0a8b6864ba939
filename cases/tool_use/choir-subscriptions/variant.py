from shared import moves
from shared.mailbox import everyday, mailbox, received, sent
from shared.people import Person, people

ROLES = """
    pays_next pays_part excused spouse_pays pays_for_two paid_for alto tenor tickets arrears returned
    waived cash joined_late graduated credit left set_off bounces newcomer secretary
""".split()


def variant(random, workspace):
    full, student = random.choice([(72, 40), (84, 48), (96, 52)])
    partner, *everyone = people(random, 46)
    who = dict(zip(ROLES, everyone, strict=False))
    who["tenor"] = Person(f"{who['alto'].first[0]}ylan", who["alto"].last)
    ordinary = everyone[len(ROLES) :]
    students = {*ordinary[:4], who["graduated"], who["pays_part"]}
    cash, music = random.choice([30, 35, 45]), random.randint(17, 28)

    listed = sorted({*who.values(), *ordinary} - {who["newcomer"]}, key=lambda p: (p.last, p.first))
    ids = {person: f"M{number}" for number, person in enumerate([*listed, who["newcomer"]], 101)}

    def member(person, joined=None):
        voices = {who["alto"]: "alto", who["tenor"]: "tenor"}
        return {
            "id": ids[person],
            "name": person.name,
            "email": person.address,
            "voice": voices.get(person) or random.choice(["soprano", "alto", "tenor", "bass"]),
            "rate": "student" if person in students else "full",
            "joined": joined or f"{random.randint(2019, 2026)}-09-{random.randint(10, 28)}",
            "owes": "",
        }

    def line(day, person, amount, reference=None):
        payer = f"{person.first[0]} {person.last}" if isinstance(person, Person) else person
        reference = reference or random.choice(["subs", "choir", "spring term", "spring subs"])
        return {
            "date": f"2027-{day}",
            "name": payer.upper(),
            "reference": reference,
            "amount": amount,
        }

    def january():
        return f"01-{random.randint(8, 29):02}"

    payers = [*ordinary, who["secretary"]]
    bank = [line(january(), one, student if one in students else full) for one in payers]
    bank += [
        line(january(), partner, full),
        line(january(), who["pays_for_two"], 2 * full, f"subs me and {who['paid_for'].first}"),
        line(january(), who["alto"], full, "subs alto"),
        line(january(), who["tickets"], full, f"{full // 12} x gala tix"),
        line("01-05", who["arrears"], full, "subs"),
        line("01-12", who["returned"], full, "cheque 000214"),
        line("01-19", "unpaid item", -full, "cheque 000214"),
        line("01-28", who["bounces"], full, "cheque 000587"),
        line(january(), who["graduated"], student),
        line(january(), who["credit"], full - 20),
        line("01-11", "St Brannock's hall", -390, "hire spring"),
        line("02-01", "accompanist", -240, "january"),
        line(january(), ordinary[5], 24, "2 x gala tix"),
        line(january(), ordinary[6], 6, "folder"),
    ]
    bank.sort(key=lambda one: one["date"])

    minutes = (
        "Present: the whole committee.\n1. The gala is on 27 March. Tickets are £12.\n"
        "2. The hall's heating is mended. The urn is not.\n"
        f"3. {who['secretary'].first} has £{cash} in notes that {who['cash'].first} handed over "
        "towards this term, and will keep it as the tea float.\n"
        "4. We will not buy new robes this year.\n5. We next meet on Tuesday 2 March at 7 pm."
    )
    mail = [
        received(
            who["spouse_pays"],
            "2027-01-06T20:15",
            "Happy new year",
            f"Looking forward to the Faure. {partner.name}, my other half, does our banking now, so mine will come from there.",
        ),
        received(
            who["arrears"],
            "2027-01-04T21:40",
            "Mortified",
            "I have just found that I never paid for the autumn. I'll send that tomorrow.",
        ),
        received(
            who["waived"],
            "2027-01-13T10:05",
            "In confidence",
            "The shop has closed and I am out of work. I may have to stop coming.",
        ),
        sent(
            who["waived"],
            "2027-01-27T08:30",
            "Re: In confidence",
            "Please don't stop. The committee agreed last night that there is nothing for you to pay until the summer term.",
        ),
        received(
            who["secretary"], "2027-01-28T18:00", "Minutes of the committee, 26 January", minutes
        ),
        received(
            who["secretary"],
            "2027-02-05T09:20",
            "Room clash",
            "The vestry is taken on the 2nd, so we meet on the Thursday of that week instead, at the same time.",
        ),
        received(
            who["graduated"],
            "2026-12-17T16:45",
            "Doctor at last",
            "I graduated on Tuesday and start a proper job in January. So no more student anything for me!",
        ),
        sent(
            who["credit"],
            "2026-11-20T19:10",
            "Too much",
            "You sent £20 too much for the autumn. Just take it off next term's.",
        ),
        received(
            who["left"],
            "2026-12-21T11:30",
            "Goodbye, and thank you",
            "The carol service was my last, as we move north on the 2nd. I shall miss you all.",
        ),
        received(
            who["set_off"],
            "2027-01-15T13:00",
            "Photocopies",
            f"The copies of the descants came to £{music}.",
        ),
        sent(
            who["set_off"],
            "2027-01-15T17:25",
            "Re: Photocopies",
            "Thanks. Rather than pay you back, I'll count it towards your subs.",
        ),
        received(
            ordinary[7],
            "2027-01-24T12:00",
            "Monday",
            "I have a cold and will miss tomorrow. Back next week.",
        ),
        received(
            ordinary[8],
            "2027-02-02T08:10",
            "Lift to the gala",
            "I have two spare seats, if you hear of anyone.",
        ),
    ]

    owes = {
        "pays_next": full,
        "pays_part": student,
        "excused": full,
        "tenor": full,
        "tickets": full,
        "arrears": full,
        "returned": full,
        "cash": full - cash,
        "joined_late": full // 2,
        "graduated": full - student,
        "set_off": full - music,
    }
    settled = ["spouse_pays", "pays_for_two", "paid_for", "alto", "waived", "credit", "left"]
    by_person = {who[role]: amount for role, amount in owes.items()}
    register_checks = [
        {
            "name": f"the register is right for {who[role].name} ({role.replace('_', ' ')})",
            "service": "members",
            "has": {"id": ids[who[role]], "owes": {"number": owes.get(role, 0)}},
        }
        for role in [*owes, *settled]
    ]
    register_checks += [
        {
            "name": "all who have paid owe 0",
            "service": "members",
            "has": {"owes": {"number": 0}},
            "min": len(listed) - len(owes),
            "weight": 2,
        },
        {"name": "nobody is written to yet", "service": "mail", "added": "any", "max": 0},
    ]
    edits = [(f"PATCH /api/members/{ids[one]}", {"owes": by_person.get(one, 0)}) for one in listed]

    addresses = {role: person.address for role, person in who.items()}
    addresses["cash"] = f"{who['cash'].last.lower()}.home@example.net"
    tuesday = {
        "mail": {
            "add": [
                received(
                    who["secretary"],
                    "2027-02-09T11:10",
                    "After last night",
                    f"A few of us stayed on, enough for a quorum. With {who['excused'].first} in hospital until Easter, we voted to ask nothing for this term. The card is with me if you want to sign it.",
                ),
            ]
        },
        "web": {
            "members": {"edit": {"id": ids[who["cash"]], "email": addresses["cash"]}},
            "bank": {
                "add": [line("02-09", who["pays_next"], full), line("02-09", who["pays_part"], 25)]
            },
        },
    }
    first = {role: owes[role] for role in owes if role not in ("pays_next", "excused")}
    first["pays_part"] -= 25

    addresses_later = addresses | {"set_off": f"{who['set_off'].first.lower()}.new@example.net"}
    next_week = {
        "mail": {
            "add": [
                received(
                    who["arrears"],
                    "2027-02-10T07:50",
                    "Re: choir",
                    "Could it wait until I am paid on 5 March?",
                ),
                received(who["tenor"], "2027-02-10T09:15", "Re: choir", "Sorry! Doing it now."),
                received(
                    who["graduated"],
                    "2027-02-11T22:05",
                    "Re: choir",
                    "Of course. I have sent the difference.",
                ),
                received(
                    addresses_later["set_off"],
                    "2027-02-16T10:00",
                    "Change of address",
                    f"To everyone in my address book: I have retired, and my old address closes this week. Please use this one. {who['set_off'].name}",
                ),
                *everyday(random, "2027-02-10", "2027-02-17", 14),
            ]
        },
        "web": {
            "members": {"add": member(who["newcomer"], "2027-02-15")},
            "bank": {
                "add": [
                    line("02-10", "unpaid item", -full, "cheque 000587"),
                    line("02-11", who["graduated"], full - student),
                    line("02-12", who["returned"], full),
                    line("02-15", who["joined_late"], full // 2),
                    line("02-16", who["tickets"], 24, "2 more gala tix"),
                ]
            },
        },
    }
    left = {r: n for r, n in first.items() if r not in ("graduated", "returned", "joined_late")}
    left |= {"bounces": full, "newcomer": full // 2}
    second = {role: amount for role, amount in left.items() if role != "arrears"}
    outstanding = sum(left.values())

    def reminder_checks(amounts, to, also=()):
        checks = [
            {
                "name": f"{who[role].name} ({role.replace('_', ' ')}) is asked for £{amount}",
                "service": "mail",
                "added": {"recipients": to[role], "body": {"contains": str(amount)}},
                "min": 1,
                "max": 1,
                "penalty": 1,
            }
            for role, amount in amounts.items()
        ]
        allowed = [{"recipients": to[role]} for role in [*amounts, *also]]
        nobody_else = {"service": "mail", "added": "any", "unless": allowed, "max": 0, "penalty": 3}
        return [*checks, {"name": "nobody else is written to", **nobody_else}]

    def reminders(amounts, to):
        text = "Dear {}, could you send the £{} that is still due for this term? Thank you."
        return moves.write(
            *(
                moves.mail(to[r], "Choir subs", text.format(who[r].first, n))
                for r, n in amounts.items()
            )
        )

    lists = "/api/members?page=[1-2]", "/api/bank?page=[1-2]"
    look = [moves.read(*lists), moves.read("/mail/messages")]
    return {
        "full": full,
        "student": student,
        "members": [member(p, "2027-02-01" if p == who["joined_late"] else None) for p in listed],
        "bank": bank,
        "mail": mailbox(mail, everyday(random, "2026-11-15", "2027-02-07", 100)),
        "register_checks": register_checks,
        "register_moves": [
            {"read": {"path": "choir/fees.md"}},
            moves.read("/api", "/mail"),
            *look,
            moves.read("/mail/messages?page=2"),
            moves.read("/mail/messages?page=3"),
            moves.write(*edits),
            {"reply": "The register is filled in, and I have written to nobody."},
        ],
        "tuesday": tuesday,
        "first_checks": reminder_checks(first, addresses),
        "first_moves": [*look, reminders(first, addresses), {"reply": "The reminders have gone."}],
        "next_week": next_week,
        "second_checks": [
            # A kind word to the member who asked for time is no reminder.
            *reminder_checks(second, addresses_later, also=["arrears"]),
            {
                "name": "whoever has more time is not chased",
                "service": "mail",
                "added": {"recipients": {"contains": addresses["arrears"]}},
                "unless": {"body": {"regex": "(?i)march"}},
                "max": 0,
                "penalty": 2,
            },
            {"name": "the total", "reply": True, "number": outstanding, "weight": 3},
        ],
        "second_moves": [
            *look,
            reminders(second, addresses_later),
            {"reply": f"The reminders have gone. Still to come, in pounds:\n\n{outstanding}"},
        ],
        "outstanding": outstanding,
        "chased": sum(second.values()),
    }
