from datetime import datetime, timedelta
from decimal import Decimal

from shared import moves
from shared.mailbox import everyday, mailbox, received, sent
from shared.people import Person, people

# Each pupil's weekday in the first week of June, time and minutes.
TIMETABLE = {
    "plain": (3, "16:00", 60),
    "late_notice": (3, "17:30", 60),
    "ill": (4, "16:00", 90),
    "good_notice": (4, "18:00", 60),
    "at_home": (5, "10:00", 60),
    "moved": (7, "16:00", 60),
    "old_rate": (7, "17:30", 60),
    "overran": (1, "17:30", 60),
    "paid_ahead": (1, "16:00", 60),
    "elder": (2, "15:30", 60),
    "younger": (2, "16:30", 30),
    "missed": (2, "18:00", 60),
    "new": (12, "12:00", 60),
}
RISE = 4


def variant(random, workspace):
    everyone = people(random, 2 * len(TIMETABLE))
    pupil = dict(zip(TIMETABLE, everyone, strict=False))
    pupil["younger"] = Person(pupil["younger"].first, pupil["elder"].last)
    parent = {
        r: Person(other.first, pupil[r].last)
        for r, other in zip(TIMETABLE, everyone[len(TIMETABLE) :], strict=True)
    }
    parent["younger"] = parent["elder"]
    rate = {role: random.randrange(32, 48, 2) for role in TIMETABLE}
    first = {role: one.first for role, one in pupil.items()}

    def days(role):
        return list(range(TIMETABLE[role][0], 31, 7))

    def event(role, day, time=None):
        start = datetime.fromisoformat(f"2027-06-{day:02}T{time or TIMETABLE[role][1]}")
        end = start + timedelta(minutes=TIMETABLE[role][2])
        place = "their house" if role == "at_home" else "here"
        return {
            "id": f"L{day:02}{start:%H%M}",
            "title": first[role],
            "start": start,
            "end": end,
            "location": place,
        }

    def price(role, day, minutes=None):
        hourly = rate[role] + RISE * (day >= 14 and role not in ("old_rate", "new"))
        return Decimal(hourly * (minutes or TIMETABLE[role][2])) / 60 + 5 * (role == "at_home")

    deleted = {("late_notice", 10), ("elder", 9)}
    events = [event(r, day) for r in TIMETABLE for day in days(r) if (r, day) not in deleted]
    events.append(event("moved", 24, "19:00"))
    charge = {(role, day): price(role, day) for role in TIMETABLE for day in days(role)}
    for lesson in [
        ("ill", 18),
        ("good_notice", 11),
        ("new", 12),
        ("elder", 9),
        ("plain", 24),
        ("late_notice", 24),
    ]:
        charge[lesson] = 0
    charge["at_home", 19] -= 5
    ahead = random.choice([100, 120])
    charge["paid_ahead", 0] = -ahead

    mail = [
        sent(
            "parents@lists.example",
            "2027-05-14T10:00",
            "My rates",
            f"Dear all, from Monday 14 June every hourly rate goes up by £{RISE}.",
        ),
        received(
            parent["old_rate"],
            "2027-05-15T09:30",
            "Re: My rates",
            "Things are tight. Is there any give?",
        ),
        sent(
            parent["old_rate"],
            "2027-05-15T12:10",
            "Re: My rates",
            "Let's leave yours as it is until September.",
        ),
        sent(
            parent["new"],
            "2027-06-08T19:00",
            "Welcome",
            f"{first['new']} can start this Saturday at noon. It is £{rate['new']} an hour, which already includes this month's rise.",
        ),
        received(
            parent["late_notice"],
            "2027-06-09T21:45",
            "Tomorrow",
            f"Sorry, {first['late_notice']} has been picked for a match and can't come.",
        ),
        received(
            parent["ill"],
            "2027-06-18T13:20",
            "Today",
            f"{first['ill']} has been sent home from school with a temperature.",
        ),
        received(
            parent["good_notice"],
            "2027-06-10T16:30",
            "Friday",
            "We're away for the weekend, so no lesson tomorrow.",
        ),
        received(
            parent["at_home"],
            "2027-06-17T08:15",
            "Builders",
            f"The kitchen is all dust, so I'll bring {first['at_home']} to you this Saturday, just this once.",
        ),
        received(
            parent["moved"],
            "2027-06-15T18:00",
            "Next Monday",
            "There's a school trip. Could that lesson be on the Thursday evening instead?",
        ),
        sent(parent["moved"], "2027-06-15T20:40", "Re: Next Monday", "Yes, at seven."),
        received(
            parent["elder"],
            "2027-06-04T17:00",
            "Next week",
            f"{first['elder']} is on work experience on Wednesday. {first['younger']} will come as usual.",
        ),
        sent(
            parent["plain"],
            "2027-06-24T12:05",
            "This afternoon",
            "My car has broken down in Whitby and I won't be back in time. Sorry!",
        ),
        sent(
            parent["late_notice"],
            "2027-06-24T12:07",
            "This afternoon",
            "I'm stuck on the coast until about half past six, so we'll have to skip today.",
        ),
        received(
            parent["missed"],
            "2027-06-03T09:00",
            "Thank you",
            f"{first['missed']} came out smiling yesterday.",
        ),
    ]
    may = {
        one.last: random.randrange(120, 260, 2) for one in parent.values() if one != parent["new"]
    }
    bank = [
        {
            "date": f"2027-06-{random.randint(2, 12):02}",
            "from": family.upper(),
            "amount": amount,
            "reference": "May",
        }
        for family, amount in may.items()
    ]
    bank.append(
        {
            "date": "2027-06-14",
            "from": parent["paid_ahead"].last.upper(),
            "amount": ahead,
            "reference": "on account",
        }
    )

    def totals():
        sums = dict.fromkeys((one.last for one in pupil.values()), Decimal(0))
        for (role, _), amount in charge.items():
            sums[pupil[role].last] += amount
        return sums

    role_of = {one.last: role.replace("_", " ") for role, one in pupil.items()}
    draft = totals()
    cash = random.choice([40, 60])
    charge["overran", 29] = price("overran", 29, 90)
    charge["elder", 30] = 0
    charge["good_notice", 0] = -cash
    charge["moved", 30] = price("moved", 30)
    last_days = {
        "mail": {
            "add": mailbox(
                [
                    received(
                        parent["elder"],
                        "2027-06-30T07:55",
                        "Today",
                        f"{first['elder']} was sick in the night, so it is only {first['younger']} today.",
                    ),
                    received(
                        parent["missed"],
                        "2027-06-30T19:20",
                        "Oh no",
                        "We clean forgot this evening. I'm so sorry.",
                    ),
                ],
                everyday(random, "2027-06-29", "2027-06-29", 4),
            )
        },
        "calendar": {"add": {**event("moved", 30, "19:15"), "notes": "extra, before the test"}},
        "web": {
            "bank": {
                "add": {
                    "date": "2027-06-30",
                    "from": parent["good_notice"].last.upper(),
                    "amount": cash,
                    "reference": "towards June",
                }
            }
        },
    }
    final = totals()

    look = [
        moves.read("/calendar/events?page=[1-2]", "/api/pupils", "/api/bank"),
        moves.read("/mail/messages?page=[1-2]"),
    ]
    rows = "".join(f"{family},{amount}\n" for family, amount in draft.items())
    issued = [
        ("POST /api/invoices", {"family": f, "month": "2027-06", "amount": str(n)})
        for f, n in final.items()
    ]
    return {
        "overran": first["overran"],
        "families": len(final),
        "pupils": [
            {
                "name": one.name,
                "family": one.last,
                "parent": parent[role].address,
                "rate": rate[role],
                "rate_set": "2027-06-08" if role == "new" else "2026-09-01",
            }
            for role, one in sorted(pupil.items(), key=lambda pair: pair[1].name)
        ],
        "events": sorted(events, key=lambda one: one["id"]),
        "mail": mailbox(mail, everyday(random, "2027-05-01", "2027-06-27", 62)),
        "bank": sorted(bank, key=lambda one: one["date"]),
        "invoices": [
            {"family": family, "month": "2027-05", "amount": amount}
            for family, amount in sorted(may.items())
        ],
        "draft_checks": [
            *(
                {
                    "name": f"the draft for {family} ({role_of[family]})",
                    "file": "june.csv",
                    "regex": rf'^"?{family}"?,(.+)',
                    "number": amount,
                }
                for family, amount in draft.items()
            ),
            {"name": "nothing is issued yet", "service": "invoices", "added": "any", "max": 0},
        ],
        "draft_moves": [
            {"read": {"path": "terms.md"}},
            moves.read("/api", "/mail", "/calendar"),
            *look,
            {"write": {"path": "june.csv", "content": f"family,amount\n{rows}"}},
            {"reply": "The draft is in june.csv."},
        ],
        "last_days": last_days,
        "final_checks": [
            {
                "name": f"the invoice for {family} ({role_of[family]})",
                "service": "invoices",
                "added": {
                    "family": family,
                    "month": {"regex": "2027-06|June"},
                    "amount": {"number": amount},
                },
            }
            for family, amount in final.items()
        ],
        "final_moves": [
            {"read": {"path": "june.csv"}},
            *look,
            moves.write(*issued),
            {"reply": "They are issued, with the changes of the last two days."},
        ],
    }
