from decimal import Decimal


def variant(random, workspace):
    worth = {"twenties": 2000, "tens": 1000, "fives": 500, "bags": 2000, "pounds": 100}
    worth |= {"fifties": 50, "coppers": 2}
    counts = {name: random.randint(2, 9) for name in worth} | {"coppers": random.randint(11, 14)}
    card, napkins = random.randint(120, 300) * 50, random.randint(31, 89) * 10
    start = random.choice([25, 30, 40])
    takings = sum(worth[name] * counts[name] for name in worth) + card - 450 + napkins - start * 100
    mine = takings + start * 100 - napkins
    pence = {"card": card, "napkins": napkins, "takings": takings, "mine": mine}
    pence["difference"] = takings - mine
    return counts | {"float": start} | {name: Decimal(n).scaleb(-2) for name, n in pence.items()}
