from datetime import datetime, timedelta

DAYS = {1: "Tuesday", 2: "Wednesday", 3: "Thursday", 4: "Friday"}


def variant(random, workspace):
    day, old_day = random.sample(sorted(DAYS), 2)
    usual = timedelta(days=day, hours=16, minutes=random.choice([20, 35, 50, 65, 80]))
    mondays = [datetime(2027, 5, 3) + timedelta(weeks=week) for week in (0, 1, 2, 3, 5, 6)]
    gala = random.choice(mondays[1:])
    lessons = []
    for monday in mondays:
        start = monday + usual + timedelta(hours=monday == gala)
        times = [f"{at:%Y-%m-%dT%H:%M}" for at in (start, start + timedelta(minutes=45))]
        lessons.append([*times, "Fenside Lido" if monday == gala else "Quarry Baths"])
    return {
        "day": DAYS[day],
        "old_day": DAYS[old_day],
        "time": lessons[0][0][-5:],
        "gala": f"{gala.day} {'May' if gala.month == 5 else 'June'}",
        "first_start": lessons[0][0],
        "first_end": lessons[0][1],
        "missing": "\n".join(" ".join(lesson) for lesson in lessons[1:]),
        **{
            f"lesson_{number}": {
                "title": {"contains": "Milo", "ignore_case": True},
                "start": start,
                "end": end,
                "location": {"contains": pool.split()[0], "ignore_case": True},
            }
            for number, (start, end, pool) in enumerate(lessons[1:], start=2)
        },
    }
