from datetime import date, timedelta

NAMES = ["Aiko", "Bram", "Cormac", "Dalia", "Enzo", "Folake", "Gwen", "Henrik"]


def variant(random, workspace):
    roles = ["chair", "second", "third", "fourth", "absent"]
    held = date(2027, 2, 2) + timedelta(weeks=random.randint(0, 30))
    weeks, notice = random.randint(4, 6), random.randint(8, 12)
    renewal = held + timedelta(random.randint(35, 60))
    return {
        **dict(zip(roles, random.sample(NAMES, 5), strict=True)),
        "held_in_words": f"{held:%A} {held.day} {held:%B %Y}",
        "renewal": f"{renewal.day} {renewal:%B}",
        "weeks": weeks,
        "notice": notice,
        "gutters": held + timedelta(14),
        "insurance": renewal - timedelta(notice),
        "lighting": held + timedelta(3),
        "accounts": held + timedelta(weeks * 7 + 2 - 1),
    }
