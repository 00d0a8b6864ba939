from decimal import Decimal
from math import ceil


def packs(area):
    return ceil(area * Decimal("1.1") / Decimal("1.75"))


def variant(random, workspace):
    # Tenths that are odd and not 5 give areas with two decimals, which have only one spelling.
    old, new, width, study = (
        Decimal(random.choice(tenths)).scaleb(-1)
        for tenths in ([47, 49, 51], [61, 63, 67, 69], [41, 43], [27, 29, 31])
    )
    price, total = random.randint(24, 39), packs(new * width) + packs(old * study)
    return {
        "old_length": old,
        "length": new,
        "width": width,
        "study_width": study,
        "old_area": old * width,
        "area": new * width,
        "study_area": old * study,
        "old_packs": packs(old * width),
        "lounge_packs": packs(new * width),
        "study_packs": packs(old * study),
        "old_total": packs(old * width) + packs(old * study),
        "price": price,
        "packs": total,
        "cost": total * price + ceil(total / 12) * 15,
    }
