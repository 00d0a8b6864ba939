from shared.owner import introduce
from shared.people import cast

NIGHTS = {"max": 7, "liv": 7, "early": 2, "late": 7, "plain": 3}
NIGHTS_PLANNED = 28


def variant(random, workspace):
    values = introduce(random, workspace, "Max", "You are in my friends' group too.", "2027-08-09")
    # Both the planned and the real nights divide it, so a round figure gives nothing away.
    slept = sum(NIGHTS.values())
    rent = slept * NIGHTS_PLANNED // 2 * random.randint(3, 5)
    groceries, boat, fifth = (
        random.randrange(180, 300, 5),
        random.randrange(60, 110, 5),
        random.randint(9, 17),
    )
    owes = {who: rent // slept * nights + (groceries + boat) // 5 for who, nights in NIGHTS.items()}
    owes["liv"] -= boat
    return (
        values
        | cast(random, "early late plain")
        | {f"{who}_owes": amount for who, amount in owes.items()}
        | {
            "rent": rent,
            "groceries": groceries,
            "boat": boat,
            "fifth": fifth,
            "cleaning": 5 * fifth,
        }
    )
