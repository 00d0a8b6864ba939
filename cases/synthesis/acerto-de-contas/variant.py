from decimal import Decimal

ALL = ANA, BRUNO, CARLA, DUARTE = "Ana", "Bruno", "Carla", "Duarte"


def balances(payments, prefix):
    cents = dict.fromkeys(ALL, 0)
    for payer, amount, sharers in payments:
        cents[payer] += amount
        for name in sharers:
            cents[name] -= amount // len(sharers)
    return {f"{prefix}_{name}": Decimal(n).scaleb(-2) for name, n in cents.items()}


def variant(random, workspace):
    ranges = {"house": (400, 640), "fuel": (50, 90), "food": (80, 140), "cream": (9, 18)}
    ranges |= {"kayak": (60, 110), "dinner": (70, 120), "repaid": (30, 60)}
    # Multiples of 12 cents divide evenly among three or four.
    cost = {name: random.randint(a * 8, b * 8) * 12 for name, (a, b) in ranges.items()}
    cost["typo"], refund = cost["fuel"] + 1000, random.randint(8, 15) * 4
    settled = [
        (BRUNO, cost["house"], ALL),
        (ANA, cost["fuel"], [ANA, BRUNO, CARLA]),
        (CARLA, cost["food"] - cost["cream"], ALL),
        (CARLA, cost["cream"], [DUARTE]),
        (ANA, cost["dinner"], [ANA, BRUNO, CARLA]),
        (CARLA, cost["repaid"], [BRUNO]),
    ]
    return {
        **{name: f"{cents // 100},{cents % 100:02}" for name, cents in cost.items()},
        **balances([*settled, (DUARTE, cost["kayak"], [ANA, BRUNO, DUARTE])], "first"),
        **balances([*settled, (DUARTE, cost["kayak"], ALL), (BRUNO, -refund * 100, ALL)], "last"),
        "refund": refund,
    }
