HOTELS = ["Gull House", "The Anchorage", "Pier View", "Marram Inn", "Saltings", "Cliff Lodge"]


def variant(random, workspace):
    rate = random.randint(70, 110)
    # Per night above `rate`, the fee, step-free, refundable. The third is gone; the fourth is best.
    kinds = [
        (-15, 0, False, True),
        (-12, 5, True, False),
        (-4, 6, True, True),
        (3, random.randint(0, 8), True, True),
        (-2, random.randint(30, 45), True, True),
        (9, 0, True, True),
    ]
    ids, hotels = random.sample(range(1000, 2000), 6), random.sample(HOTELS, 6)
    offers = [
        {
            "id": f"R{ids[index]}",
            "hotel": hotels[index],
            "per_night": rate + extra,
            "fee": fee,
            "step_free": is_step_free,
            "refundable": is_refundable,
        }
        for index, (extra, fee, is_step_free, is_refundable) in enumerate(kinds)
    ]
    best, saving = offers[3], random.randint(47, 64)
    return {
        "offers": sorted(offers, key=lambda offer: offer["id"]),
        "gone": offers[2]["id"],
        "offer": best["id"],
        "old_total": 3 * best["per_night"] + best["fee"] + saving,
        "saving": saving,
    }
