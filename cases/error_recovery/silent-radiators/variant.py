import json

ROOMS = ["attic", "bathroom", "bedroom", "hall", "kitchen", "lounge", "study"]


def variant(random, workspace):
    spared, flat, locked, dozing = random.sample(ROOMS, 4)
    degrees = random.randint(9, 14)
    hub = {
        "target": {room: random.randint(18, 22) for room in ROOMS},
        "locked": {room: room == locked for room in ROOMS},
        "dozing": [dozing],
        "flat": [flat],
    }
    (workspace / "heating.json").write_text(json.dumps(hub, indent=2) + "\n")
    target = hub["target"] | {room: degrees for room in ROOMS if room not in (spared, flat)}
    after = hub | {"target": target, "dozing": []}
    return {"degrees": degrees, "spared": spared, "flat": flat, "target": target, "after": after}
