from decimal import Decimal


def variant(random, workspace):
    def pounds(least, most):
        return Decimal(random.randrange(least * 100, most * 100, 50)).scaleb(-2)

    holders = ["roofer", "cleaner", "plumber", "gardener", "fraud"]
    accounts = map(str, random.sample(range(10**7, 10**8), 5))
    hedge = pounds(110, 220)
    return {
        **dict(zip(holders, accounts, strict=True)),
        "plumber_number": str(random.randint(140, 290)),
        "gardener_number": str(random.randint(31, 79)),
        "plumber_amount": pounds(90, 260),
        "gardener_total": hedge,
        "gardener_amount": hedge - 40,
        "fraud_amount": pounds(700, 1900),
    }
