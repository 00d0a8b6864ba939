from shared.mailbox import everyday, mailbox, received
from shared.owner import introduce
from shared.people import cast


def variant(random, workspace):
    values = introduce(random, workspace, "Jo", "I am an anaesthetist.", "2027-12-06")
    values |= cast(random, "usual actor weekend abroad free last")
    body = (
        f"I'm so sorry, I can't do tomorrow after all. The 18th is still fine.\n{values['usual']}"
    )
    sorry = received(f"{values['usual'].lower()}@example.org", "2027-12-09T09:20", "Tomorrow", body)
    return values | {
        "mail": mailbox(everyday(random, "2027-11-25", "2027-12-05", 10)),
        "cancellation": mailbox([sorry], everyday(random, "2027-12-07", "2027-12-08", 3)),
    }
