TITLES = ["Stand-up", "Supplier call", "Design review", "Lunch with Ines", "Training", "Planning"]
DAY = 24 * 60


def stamp(minutes):
    return f"2027-03-{8 + minutes // DAY:02}T{minutes % DAY // 60:02}:{minutes % 60:02}"


def earliest(slots, events, before, after):
    fitting = (
        at
        for at, _ in slots
        if not any(start < at + 30 + after and at - before < end for start, end, _ in events)
    )
    return next(fitting, None)


def variant(random, workspace):
    travel = random.choice([20, 25, 35])
    while True:
        events = []
        for day in range(5):
            for hour in (9, 12, 15):
                start = day * DAY + hour * 60 + random.choice([0, 30, 60])
                events.append((start, start + random.choice([60, 90]), random.random() < 0.2))
        times = [day * DAY + at for day in range(5) for at in range(9 * 60, 17 * 60, 15)]
        slots = [(at, random.random() < 0.7) for at in sorted(random.sample(times, 26))]
        hers, kept = [s for s in slots if s[1]], [e for e in events if not e[2]]
        best = earliest(hers, kept, travel, travel)
        # Each rule must matter: without it, another slot would be the answer.
        slips = [
            earliest(slots, kept, travel, travel),
            earliest(hers, events, travel, travel),
            earliest(hers, kept, 0, travel),
            earliest(hers, kept, travel, 0),
        ]
        if best is not None and best not in slips:
            break
    ids = dict(zip(slots, random.sample(range(100, 999), len(slots)), strict=True))
    return {
        "travel": travel,
        "events": [
            {
                "title": random.choice(TITLES),
                "start": stamp(start),
                "end": stamp(end),
                "response": "declined" if is_declined else "accepted",
            }
            for start, end, is_declined in events
        ],
        "slots": [
            {"id": f"S{n}", "dentist": "Dr Achebe" if is_hers else "Dr Voss", "start": stamp(at)}
            for (at, is_hers), n in sorted(ids.items(), key=lambda pair: pair[1])
        ],
        "slot": f"S{ids[best, True]}",
        "start": stamp(best),
        "end": stamp(best + 30),
    }
