from shared.owner import introduce
from shared.people import cast


def variant(random, workspace):
    values = introduce(
        random,
        workspace,
        "Sol",
        "I am a joiner. Kit, the child next door, may ask you for help with homework.",
        "2027-09-06",
    )
    return values | cast(random, "sent_off unpaid poached one booked two keeper three spare")
