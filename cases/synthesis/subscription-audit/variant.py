from datetime import date, timedelta
from decimal import Decimal

MONTHS = [(2026 + month // 12, month % 12 + 1) for month in range(4, 18)]
SHOPS = ["HILLTOP GROCER", "RAILWAY TICKETS", "CORNER CAFE", "WAGCRATE SHOP", "CITY BOOKS"]


def variant(random, workspace):
    def price(low, high):
        return Decimal(random.randint(low, high) * 100 + random.choice([49, 95, 99])).scaleb(-2)

    def monthly():
        day = random.randint(2, 27)
        return [date(*month, day) for month in MONTHS]

    card, bank = [], []

    def bill(account, payee, amount, days, kind="auto"):
        account += [f"{day},{payee},{-amount},{kind}\n" for day in days]

    music, days, moved = price(10, 13), monthly(), random.randint(5, 10)
    bill(card, "PAY*TUNEWELL", music - 2, days[:moved])
    bill(bank, "DD TUNEWELL LTD", music, days[moved:])
    pets, last = price(18, 29), date(2027, 6, random.randint(8, 28))
    bill(card, "WAGCRATE", pets, [last - timedelta(weeks=4 * n) for n in range(14)])
    storage, garden, antivirus, gym = price(2, 6), price(14, 22), price(39, 69), price(24, 39)
    bill(card, "CLOUDNEST.EXAMPLE", storage, monthly())
    bill(bank, "DD SEEDPOST", garden, monthly()[1::3])
    bill(card, "PAY*LOCKWREN", antivirus, monthly()[::12])
    bill(bank, "DD SQUATBARN", gym, days := monthly())
    bill(bank, "DD SQUATBARN", gym, [days[9]])
    bill(bank, "SQUATBARN DUPLICATE REFUNDED", -gym, [days[9] + timedelta(1)], "refund")
    bill(card, "PARLOMOTH", price(6, 9), monthly())
    bill(card, "PAY*NEWSDEN", price(7, 12), monthly()[:8])
    for day in monthly() + monthly() + monthly():
        bill(random.choice([card, bank]), random.choice(SHOPS), price(3, 60), [day], "purchase")
    for name, rows in {"card": card, "bank": bank}.items():
        text = "date,payee,amount,type\n" + "".join(sorted(rows))
        (workspace / f"accounts/{name}.csv").write_text(text)
    yearly = {"tunewell": music * 12, "wagcrate": pets * 13, "cloudnest": (storage + 1) * 12}
    yearly |= {"seedpost": garden * 4, "lockwren": antivirus, "squatbarn": gym * 12}
    return yearly | {"yearly": yearly, "new_price": storage + 1}
