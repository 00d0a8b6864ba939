from datetime import date, timedelta

WEEKDAYS = {
    "builder": (0, 1, 2, 3, 4),
    "plumber": (0, 1, 3, 5),
    "electrician": (1, 2, 3, 4),
    "plasterer": (0, 1, 2, 4),
    "tiler": (0, 1, 2, 3, 4, 5),
    "painter": (2, 3, 4),
}
# No trade has two jobs that could overlap, so every job can have its earliest days.
JOBS = [
    ("strip-out", "builder", ""),
    ("pipework", "plumber", "strip-out"),
    ("wiring", "electrician", "strip-out"),
    ("plastering", "plasterer", "pipework wiring"),
    ("tiling", "tiler", "plastering"),
    ("painting", "painter", "plastering"),
    ("fittings", "plumber", "tiling"),
    ("lights", "electrician", "painting"),
    ("sealing", "builder", "fittings lights"),
]


def variant(random, workspace):
    start = date(2027, 9, 6) + timedelta(weeks=random.randint(0, 4))
    days = {job: random.randint(1, 3) for job, _, _ in JOBS}
    rows = [f"{job},{trade},{days[job]},{after}\n" for job, trade, after in JOBS]
    (workspace / "refit/jobs.csv").write_text("job,trade,days,after\n" + "".join(rows))
    days["pipework"] += 1
    drying, leaves = random.randint(3, 5), random.randint(2, 4)
    away = [start + timedelta(leaves + n) for n in range(random.randint(5, 7))]
    finish, tiles = {}, None
    for job, trade, after in JOBS:
        day = max((finish[one] for one in after.split()), default=start - timedelta(1))
        if after == "plastering":
            day += timedelta(drying)
        if job == "tiling":
            day = tiles = day + timedelta(random.randint(1, 4))
        while days[job]:
            day += timedelta(1)
            is_away = trade == "electrician" and day in away
            days[job] -= day.weekday() in WEEKDAYS[trade] and not is_away
        finish[job] = day
    return {
        "start": start,
        "start_in_words": f"{start.day} {start:%B %Y}",
        "drying": drying,
        "away_from": away[0],
        "away_to": away[-1],
        "promised": start + timedelta(3),
        "tiles": tiles,
        "finish": finish,
        "plastered": finish["plastering"],
        "tiled": finish["tiling"],
        "end": finish["sealing"],
    }
