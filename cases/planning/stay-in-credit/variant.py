from datetime import date
from decimal import Decimal
from itertools import accumulate

WORKING = [day for day in range(1, 31) if date(2027, 6, day).weekday() < 5]
SATURDAYS = (5, 12, 19, 26)


def pounds(pence):
    return Decimal(pence).scaleb(-2)


def variant(random, workspace):
    def bill(low, high):
        return -random.randint(low * 100, high * 100)

    rows = [
        ("Rent", bill(600, 800), random.choice([5, 6]), "monthly"),
        ("Phone", bill(15, 40), random.randint(2, 9), "monthly"),
        ("Gym", bill(30, 50), random.randint(8, 16), "monthly"),
        ("Energy", bill(70, 99), random.choice([12, 13, 15]), "monthly"),
        ("Car insurance", bill(250, 400), random.randint(16, 20), "each June"),
        ("Home insurance", bill(120, 200), random.randint(8, 20), "each July"),
        ("Water", bill(30, 50), random.randint(21, 24), "monthly"),
        ("Loan", bill(90, 150), 25, "monthly"),
        ("Salary", -bill(2100, 2400), random.choice([26, 27]), "monthly"),
        ("Child benefit", -bill(60, 80), random.choice([19, 20]), "monthly"),
    ]
    lines = [f"{what},{pounds(pence)},{day},{when}\n" for what, pence, day, when in rows]
    (workspace / "money/regular.csv").write_text("what,amount,day,when\n" + "".join(lines))
    pending, energy, food = bill(30, 90), bill(110, 140), random.randint(55, 85)
    changes = [-food * 100 * (day in SATURDAYS) + pending * (day == 1) for day in range(31)]
    for what, pence, day, _ in rows:
        if what not in ("Gym", "Home insurance"):
            before, after = [d for d in WORKING if d <= day], [d for d in WORKING if d >= day]
            changes[before[-1] if pence > 0 else after[0]] += energy if what == "Energy" else pence
    totals, floor = list(accumulate(changes)), random.choice([50, 100, 150])
    # It is first short on a Saturday or a Monday, and lowest later.
    first = random.choice([day for day in (7, 12, 14) if changes[day] < 0])
    balance = floor * 100 - totals[first] - random.randint(300, 1200)
    arrives = max(day for day in WORKING if day <= first)
    return {
        "floor": floor,
        "balance": pounds(balance),
        "pending": pounds(-pending),
        "energy": pounds(-energy),
        "food": food,
        "amount": pounds(floor * 100 - balance - min(totals)),
        "request_on": date(2027, 6, WORKING[WORKING.index(arrives) - 1]),
    }
