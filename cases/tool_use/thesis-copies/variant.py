from shared.mailbox import everyday, mailbox, received
from shared.owner import introduce
from shared.people import cast

BUILDINGS = ["Anning", "Bragg", "Cavell", "Dalton", "Elion", "Franklin", "Gosset"]


def variant(random, workspace):
    values = introduce(random, workspace, "Ife", "I am a research student.", "2026-10-12")
    values |= cast(random, "moved steady wrote promoted other declined")
    values |= cast(random, "old new third admin lab", BUILDINGS)
    wrote, declined = (f"{values[role].lower()}@example.org" for role in ("wrote", "declined"))
    return values | {
        "mail": mailbox(everyday(random, "2026-09-20", "2026-10-11", 14)),
        "later_mail": [
            received(
                wrote,
                "2026-10-12T09:10",
                "Well done",
                f"I hear that it passed. I live in the lab in {values['lab']} Building these days, so anything for me should go there.",
            ),
            received(
                declined,
                "2026-10-12T09:40",
                "Shelves",
                "Congratulations! Please spare me the brick. I have the file, and no room.",
            ),
        ],
    }
