from datetime import date


def variant(random, workspace):
    days = [date(2027, 10, day) for day in sorted(random.sample(range(1, 29), 6))]
    noor, kit = random.randint(3, 6), random.randint(8, 9)
    museum, farm, swim, chess = random.sample(range(8, 30), 4)
    coast, city = random.sample(range(140, 260), 2)
    bus, deposit, locker = random.randint(60, 95), random.choice([30, 40, 50]), random.randint(4, 9)
    prices = {"museum": museum, "farm": farm, "swim": swim, "chess": chess, "coast": coast}
    prices |= {"city": city, "bus": bus, "deposit": deposit, "locker": locker}
    return prices | {
        **{f"day{n}": f"{day.day} October" for n, day in enumerate(days)},
        "noor_year": noor,
        "kit_year": kit,
        "noor_total": (farm if noor < 5 else museum) + swim * (noor in (4, 5)) + chess * 2,
        "noor_first": days[2] if noor in (4, 5) else days[3],
        "kit_total": (coast if kit == 8 else city) - deposit + bus + locker,
        "kit_first": days[4] if kit == 8 else days[3],
    }
