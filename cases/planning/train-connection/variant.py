def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def variant(random, workspace):
    interview = random.randrange(11 * 60, 15 * 60, 15)
    # From the latest: too late for the walk, some with a flaw, the right one, and earlier ones.
    flaws = [(random.randint(4, 7), "Train"), (14, "Replacement bus"), (9, "Train")]
    flawed = random.sample(flaws, random.randint(1, 3))
    earlier = [(18, "Train"), (12, "Train"), (21, "Train")]
    changes = [(15, "Train"), *flawed, (10, "Train"), *earlier][:6]
    ids = iter(random.sample(range(100, 999), 12))
    journeys = []
    for day in ("Thursday", "Friday"):
        arrival = interview - random.randint(8, 17)
        for change, vehicle in changes if day == "Friday" else changes[::-1]:
            leaves = arrival - 95
            at_junction = leaves + random.randint(35, 45)
            legs = [
                f"Train: Elmet {clock(leaves)}, Pike Junction {clock(at_junction)}",
                f"{vehicle}: Pike Junction {clock(at_junction + change)}, Carrow {clock(arrival)}",
            ]
            times = {"leaves": clock(leaves), "arrives": clock(arrival)}
            journeys.append({"id": f"J{next(ids)}", "day": day, **times, "legs": legs})
            arrival -= random.randint(14, 24)
    friday, number = journeys[6:], random.randint(310000, 890000)
    best = 1 + len(flawed)
    return {
        "interview": clock(interview),
        "journeys": journeys[::-1],
        "journey": friday[best]["id"],
        "look_at_the_latest": [
            {"kind": "click", "selector": f"#details-{journey['id']}"}
            for journey in friday[1 : best + 1]
        ],
        "last_number": str(number - 1),
        "number": str(number),
    }
