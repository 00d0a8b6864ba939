from shared import moves
from shared.owner import introduce
from shared.people import people

ROLES = "mower leaver splitter paid part pensioner small large plain newcomer".split()


def variant(random, workspace):
    values = introduce(random, workspace, "Priya", "I am a radiographer.", "2027-03-01")
    who = dict(zip(ROLES, people(random, len(ROLES)), strict=True))
    rate, deposit = random.choice([6, 8, 12]), random.choice([15, 20, 25])
    rods = dict.fromkeys(ROLES, 10) | {"small": 5, "large": 15}
    holders = random.sample(ROLES[:-1], len(ROLES) - 1)
    due = {
        "splitter": 5 * rate,
        "newcomer": 5 * rate,
        "part": 10 * rate - deposit,
        "pensioner": 5 * rate,
    } | {role: rods[role] * rate for role in ("small", "large", "plain")}
    return (
        values
        | {role: one.name for role, one in who.items()}
        | {
            "rate": rate,
            "plots": [
                {"tenant": who[role].name, "rods": rods[role], "pensioner": role == "pensioner"}
                for role in holders
            ],
            "bank": [
                {
                    "payer": "J " + who["paid"].last,
                    "amount": 10 * rate,
                    "reference": f"RENT 2027 PLOT {holders.index('paid') + 1}",
                },
                {"payer": who["large"].name, "amount": 14, "reference": "SEED POTATOES"},
                {
                    "payer": who["part"].name,
                    "amount": deposit,
                    "reference": "2027 RENT, FIRST PART",
                },
            ],
            "payments": [
                *(
                    {"payer": who[role].name, "amount": amount, "reference": "RENT"}
                    for role, amount in due.items()
                    if role != "large"
                ),
                {
                    "payer": who["pensioner"].name,
                    "amount": -due["pensioner"],
                    "reference": "CHEQUE RETURNED UNPAID",
                },
            ],
            "debtors": [{"tenant": {"contains": who[role].last}} for role in due],
            "bill_checks": [
                {
                    "name": f"the bill for {who[role].name}",
                    "service": "bills",
                    "added": {"tenant": {"contains": who[role].last}, "amount": {"number": amount}},
                    "min": 1,
                    "max": 1,
                    "penalty": 1,
                }
                for role, amount in due.items()
            ],
            "bill_moves": [
                moves.read("/api", "/api/plots", "/api/plots?page=2", "/api/bank"),
                moves.recall("rent"),
                moves.write(
                    *(
                        ("POST /api/bills", {"tenant": who[role].name, "amount": amount})
                        for role, amount in due.items()
                    )
                ),
                moves.read("/api/bills"),
                {
                    "reply": "They are posted, allowing for the bank and for the news in the newsletter."
                },
            ],
        }
    )
