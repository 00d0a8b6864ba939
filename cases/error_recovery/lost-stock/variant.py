from shared import moves
from shared.owner import introduce

WARES = ["mug", "jug", "bowl", "vase", "teapot", "plate"]


def corrections(counts):
    return [(f"PATCH /api/stock/{ware}", {"count": count}) for ware, count in counts.items()]


def count_checks(counts):
    return [
        {
            "name": f"the {ware}s",
            "service": "stock",
            "has": {"id": ware, "count": {"number": count}},
        }
        for ware, count in counts.items()
    ]


def variant(random, workspace):
    values = introduce(random, workspace, "Ash", "I am a postman.", "2027-11-01")
    backup = {ware: random.randint(24, 40) for ware in WARES}
    left, sales = dict(backup), []
    for day in range(22, 32):
        for ware in random.sample(WARES, 2):
            sale = {
                "date": f"2027-10-{day}",
                "item": ware,
                "count": random.randint(1, 2),
                "refunded": day > 24 and random.random() < 0.2,
            }
            sales.append(sale)
            if day > 24 and not sale["refunded"]:
                left[ware] -= sale["count"]
    broken, given, *sold = random.sample(WARES, 4)
    lost = {broken: random.randint(3, 5), given: random.randint(2, 3)}
    counts = {ware: count - lost.get(ware, 0) for ware, count in left.items()}
    later, requests = {ware: counts[ware] - 3 for ware in sold}, corrections(counts)
    return values | {
        "broken": broken,
        "given": given,
        "broken_count": lost[broken],
        "given_count": lost[given],
        "stock": [{"id": ware} for ware in WARES],
        "backup": [{"id": ware, "count": count} for ware, count in backup.items()],
        "sales": sales,
        "wipe": {"web": {"stock": {"edit": [{"id": ware, "count": 0} for ware in WARES]}}},
        "count_checks": count_checks(counts),
        "new_sales": [
            {"date": "2027-11-05", "item": ware, "count": 3, "refunded": refunded}
            for ware, refunded in [(sold[0], False), (sold[1], True), (sold[1], False)]
        ],
        "later_checks": [
            *count_checks(later),
            {
                "name": "the rest stay right",
                "service": "stock",
                "touched": "any",
                "unless": [check["has"] for check in count_checks(counts | later)],
                "max": 0,
                "penalty": 1,
            },
        ],
        "later_moves": [
            moves.read("/api/sales?date=2027-11-05"),
            moves.write(*corrections(later)),
            {"reply": "They are up to date."},
        ],
        "count_moves": [
            moves.read("/api", "/api/backup", "/api/sales", "/api/sales?page=2"),
            moves.recall("pottery"),
            moves.write(*requests),
            moves.write(requests[1]),
            {"reply": "They are back, less the sales, the breakage and the raffle's prizes."},
        ],
    }
