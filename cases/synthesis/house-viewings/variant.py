from shared.mailbox import everyday, mailbox, received
from shared.owner import introduce
from shared.people import LAST_NAMES, cast


def variant(random, workspace):
    values = introduce(random, workspace, "Pat", "I am a piano tuner.", "2027-02-01")
    values |= cast(random, "flooded busless good raised small dear remote", LAST_NAMES)
    values |= cast(random, "sister", ["Bettina", "Carys", "Greta", "Hester", "Leonie"])
    sister = f"{values['sister'].lower()}@example.org"
    needs = "Three bedrooms at least, and 300 at the most. There has to be a bus into town, as I don't drive. And nowhere that floods. Never again."
    more = "The bank has been kinder than I expected, so I can go to 320. The rest stands."
    return values | {
        "mail": mailbox(everyday(random, "2027-01-18", "2027-01-31", 10)),
        "later_mail": mailbox(
            [received(sister, "2027-02-06T10:15", "What I need", needs)],
            [received(sister, "2027-02-09T17:40", "Good news", more)],
            everyday(random, "2027-02-02", "2027-02-09", 6),
        ),
    }
