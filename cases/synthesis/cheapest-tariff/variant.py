from decimal import Decimal

LOWEST_RATES = {"Brightwell": 23, "Kestrel": 22, "Moorland": 23, "Tidewater": 25}


def variant(random, workspace):
    def pence(low, high):
        return Decimal(random.randint(low * 10, high * 10)).scaleb(-1)

    used = [random.randint(450, 1100) for _ in range(4)]
    old, new, kwh = random.randint(20000, 60000), random.randint(3, 40), sum(used)
    (workspace / "meter.csv").write_text(
        "date,meter,reading_kwh,note\n"
        f"2025-01-01,A118,{old},\n"
        f"2025-04-01,A118,{old + used[0]},\n"
        f"2025-06-15,A118,{old + used[0] + used[1]},old meter removed\n"
        f"2025-06-15,S907,{new},smart meter fitted\n"
        f"2025-10-01,S907,{new + used[2]},\n"
        f"2026-01-01,S907,{new + used[2] + used[3]},\n"
    )
    names = list(LOWEST_RATES)
    while True:
        units = {name: pence(low, low + 4) for name, low in LOWEST_RATES.items()}
        days = {name: random.randint(42, 58) for name in names}
        credit = random.randrange(40, 85, 5)
        cost = {name: (kwh * units[name] + 365 * days[name]) / 100 for name in names}
        before_vat = cost["Kestrel"]
        cost["Kestrel"] *= Decimal("1.05")
        cost["Tidewater"] -= credit
        best, second, *_ = sorted(names, key=cost.get)
        if cost[second] - cost[best] > 5:
            break
    cost = {name: round(amount, 2) for name, amount in cost.items()}
    return {
        **cost,
        **{f"{name}_unit": units[name] for name in names},
        **{f"{name}_day": days[name] for name in names},
        "leaflet_unit": units["Moorland"] - pence(3, 5),
        "credit": credit,
        "kwh": kwh,
        "cheapest": best,
        "reordered": {"cost": cost, "cheapest": best.upper(), "kwh": float(kwh)},
        "hedged": {"kwh": kwh, "cheapest": f"{best} or {second}", "cost": cost},
        "without_vat": {"kwh": kwh, "cheapest": best, "cost": cost | {"Kestrel": before_vat}},
    }
