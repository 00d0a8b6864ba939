from decimal import Decimal


def variant(random, workspace):
    payees = ["P-ANS", "P-BEA", "P-CAL"]
    amounts = [Decimal(pence).scaleb(-2) for pence in random.sample(range(2500, 19000, 5), 3)]
    landed, lost = random.sample(payees, 2)
    return {
        **dict(zip(["anselm", "beatriz", "calla"], amounts, strict=True)),
        "landed": landed,
        "lost": lost,
        "lost_amount": amounts[payees.index(lost)],
    }
