OFFSETS = {"me": 0, "priya": 330, "tomas": -180}
TITLES = ["Stand-up", "Interview", "Budget", "Training", "Customer call", "Planning", "Lunch"]
DAYS = (9, 10, 11)
OPEN, CLOSE = 11 * 60, 14 * 60 + 30  # When all three are at work, in UTC.


def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def earliest(meetings):
    slots = ((day, at) for day in DAYS for at in range(OPEN, CLOSE - 44, 15))
    for day, at in slots:
        if not any(day == on and at < end and start < at + 45 for _, on, start, end in meetings):
            return day, at
    return None


def variant(random, workspace):
    def meeting(who, day):
        start = random.randrange(OPEN, CLOSE, 15)
        return who, day, start, start + random.choice([30, 45, 60, 75])

    while True:
        held = {(who, day): meeting(who, day) for who in OFFSETS for day in DAYS}
        review, cancelled = held["priya", 9], meeting("tomas", random.choice(DAYS[1:]))
        true = [*held.values(), (*review[:3], review[3] + 30)]
        slot, stale = earliest(true), earliest(held.values())
        # Missing the message, or minding the cancelled meeting, must each give another answer.
        if slot and slot not in (stale, earliest([*true, cancelled])):
            break
    (workspace / "calendars").mkdir()
    for name, offset in OFFSETS.items():
        lines = ["date,start,end,title,status"]
        for one in sorted(one for one in [*held.values(), cancelled] if one[0] == name):
            _, day, start, end = one
            title = "Design review" if one is review else random.choice(TITLES)
            status = "cancelled" if one is cancelled else "confirmed"
            times = f"{clock(start + offset)},{clock(end + offset)}"
            lines.append(f"2027-03-{day:02},{times},{title},{status}")
        (workspace / "calendars" / f"{name}.csv").write_text("\n".join(lines) + "\n")

    def call(day, at):
        local = {name: clock(at + OFFSETS[name]) for name in ("tomas", "priya")}
        return {"local": local, "utc": clock(at), "date": f"2027-03-{day:02}"}

    return {**call(*slot), "call": call(*slot), "stale_call": call(*stale)}
