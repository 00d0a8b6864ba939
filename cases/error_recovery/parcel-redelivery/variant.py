DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]


def variant(random, workspace):
    out, charged = random.sample(DAYS[:4], 2)
    good = [day for day in DAYS if day not in (out, charged)]
    gone, day = good[:2]
    numbers = iter(random.sample(range(1000, 9999), 12))
    slots = [
        {
            "id": f"W{next(numbers)}",
            "day": name,
            "hours": hours,
            "price": "£4.50" if (name, hours) == (charged, "08:00-12:00") else "free",
        }
        for name in DAYS
        for hours in ("08:00-12:00", "11:00-15:00")
    ]
    return {
        "out": out,
        "slots": slots,
        "gone": slots[2 * DAYS.index(gone)]["id"],
        "slot": slots[2 * DAYS.index(day)]["id"],
        "day": day,
        "short_day": day[:3],
        "day_pattern": rf"\b{day[:3]}",
        "parcel": f"HX{random.randint(10**7, 10**8 - 1)}",
        "round": random.randint(10**5, 10**6 - 1),
    }
