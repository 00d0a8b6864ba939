def clock(at):
    return f"{at // 60:02}:{at % 60:02}"


def variant(random, workspace):
    breakfast = random.choice([405, 420, 435, 450])
    late, dinner = breakfast + random.choice([45, 75, 90]), random.choice([1025, 1040, 1055])
    before, after = random.choice([30, 45, 60]), random.choice([120, 150, 180])
    days, numbers = random.choice(
        [("Mondays and Thursdays", "1,4"), ("Tuesdays and Saturdays", "2,6")]
    )

    def twice(meal, days):
        hour, minute = divmod(meal - before, 60)
        return f"{minute} {hour},{hour + 12} * * {days}"

    def once(at, days):
        return f"{at % 60} {at // 60} * * {days}"

    return {
        "zone": random.choice(["America/Halifax", "Europe/Oslo", "Pacific/Auckland"]),
        "breakfast": clock(breakfast),
        "late": clock(late),
        "dinner": clock(dinner),
        "before": before,
        "after": after,
        "days": days,
        "daily": twice(breakfast, "*"),
        "weekdays": twice(breakfast, "1-5"),
        "weekends": twice(late, "0,6"),
        "joints_before": once(dinner, "1,3,5"),
        "joints": once(dinner, numbers),
        "stomach": once(dinner + after, "*"),
    }
