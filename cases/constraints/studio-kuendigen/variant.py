from datetime import date, timedelta


def variant(random, workspace):
    first_month, paused = random.randint(4, 9), random.choice([2, 3])
    years, month = divmod(first_month - 1 + paused, 12)
    end = date(2027 + years, month + 1, 1) - timedelta(days=1)
    old, member, partner = (str(n) for n in random.sample(range(400000, 900000), 3))
    return {
        "start": f"01.{first_month:02}.2026",
        "pause_end": {2: "30. November", 3: "31. Dezember"}[paused],
        "old": old,
        "member": member,
        "partner": partner,
        "end": f"{end:%d.%m.%Y}",
    }
