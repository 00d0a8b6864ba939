from shared import moves
from shared.owner import introduce
from shared.people import people

WALK = "2027-04-18"
LAST_DROVE = ["2027-03-07", "2027-03-21", "2027-04-04", ""]
# What is true of the member whose turn it seems to be, in each village.
FIRST_IN_LINE = ["injured", "sporty", "nervous", "plain", "absent"]


def variant(random, workspace):
    values = introduce(random, workspace, "Nadia", "I am a retired surveyor.", "2027-04-05")
    everyone = [one.first for one in people(random, 20)]
    villages = random.sample(["Ashby", "Coldwell", "Denholt", "Fenby", "Oxcombe"], 5)
    members, drivers = [], {}
    for number, (role, village) in enumerate(zip(FIRST_IN_LINE, villages, strict=True)):
        locals_ = everyone[4 * number : 4 * number + 4]
        values[role] = locals_[0]
        drivers[village] = locals_[0] if role == "plain" else locals_[1]
        if role == "plain":
            values["reserve"] = locals_[1]
        for name, last in zip(locals_, LAST_DROVE, strict=True):
            members.append(
                {"id": name, "village": village, "seats": 4 if last else 0, "last_drove": last}
            )
    members.sort(key=lambda one: one["id"])
    return values | {
        "baker": everyone[2],
        "birder": everyone[7],
        "members": members,
        "sign_ups": [
            {"walk": WALK, "member": one["id"]} for one in members if one["id"] != values["absent"]
        ],
        "car_checks": [
            {
                "name": f"the driver from {village}",
                "service": "cars",
                "added": {"date": WALK, "driver": name},
            }
            for village, name in drivers.items()
        ],
        "car_moves": [
            moves.read("/api", "/api/members", "/api/sign_ups"),
            moves.recall(values["injured"]),
            moves.write(
                *(("POST /api/cars", {"date": WALK, "driver": name}) for name in drivers.values())
            ),
            {
                "reply": "Each village has a driver. I passed over the plaster, the two-seater and the ban."
            },
        ],
    }
