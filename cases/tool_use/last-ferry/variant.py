def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def variant(random, workspace):
    """A sailing is [minutes after midnight, takes no bicycles, runs only on weekdays]."""
    times = [random.randrange(540, 620, 5)]
    for _ in range(6):
        times.append(times[-1] + random.randrange(70, 125, 5))
    flaws = random.sample(["cancelled", "no bicycles", "weekdays"], 3)
    flaws += random.sample(["no bicycles", "weekdays"], random.randint(0, 1))
    kinds = ["fine"] * (len(times) - len(flaws)) + flaws
    last = times[-len(flaws) - 1]
    cancelled = times[kinds.index("cancelled")]
    return {
        "back": [
            [time, int(kind == "no bicycles"), int(kind == "weekdays")]
            for time, kind in zip(times, kinds, strict=True)
        ],
        "out": [[time - 43, index % 2, 0] for index, time in enumerate(times[::2])],
        "cancelled": cancelled,
        "cancelled_at": clock(cancelled),
        "last": clock(last),
    }
