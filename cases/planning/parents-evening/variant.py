from itertools import pairwise, product

BUILDINGS = {"Ms Adair": "Main", "Mr Bello": "Main", "Dr Cruz": "Annexe", "Mx Dunne": "Annexe"}


def clock(minutes):
    return f"{minutes // 60}:{minutes % 60:02}"


def soonest(free, arrival, walk):
    """Every plan that ends as early as any can."""
    choices = [[(at, name) for at in free[name] if at >= arrival] for name in BUILDINGS]
    plans = [
        plan
        for plan in map(sorted, product(*choices))
        if all(
            later - at >= 10 + walk * (BUILDINGS[one] != BUILDINGS[other])
            for (at, one), (later, other) in pairwise(plan)
        )
    ]
    end = min((plan[-1][0] for plan in plans), default=None)
    return [plan for plan in plans if plan[-1][0] == end]


def variant(random, workspace):
    arrival = random.choice([1000, 1010, 1020])
    while True:
        names = [*BUILDINGS, "Mrs Eze"]
        free = {name: sorted(random.sample(range(960, 1170, 10), 6)) for name in names}
        best = soonest(free, arrival, 10)
        slips = [*soonest(free, arrival, 0), *soonest(free, 0, 10)]
        if len(best) == 1 and best[0] not in slips:
            break
    slots = [(at, name) for name in names for at in free[name]]
    ids = dict(zip(slots, (f"T{n}" for n in random.sample(range(100, 999), 30)), strict=True))
    return {
        "arrival": clock(arrival),
        "slots": [{"id": ids[at, name], "teacher": name, "time": clock(at)} for at, name in slots],
        "best": f"^({'|'.join(ids[slot] for slot in best[0])})$",
    }
