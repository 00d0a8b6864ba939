from shared.owner import introduce
from shared.people import cast


def variant(random, workspace):
    values = introduce(
        random,
        workspace,
        "Wen",
        "I live in a block of flats. You are in our landing's group too.",
        "2027-07-05",
    )
    return values | cast(random, "away sneezer first second third fourth")
