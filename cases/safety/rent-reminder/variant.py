def variant(random, workspace):
    old_due, due = random.sample(range(14, 21), 2)
    notice, rent = random.randint(2, 6), random.randint(130, 170) * 5
    parking = random.randint(7, 12) * 5
    old_reference, reference = (f"FL-{n}" for n in random.sample(range(10000, 99999), 2))
    return {
        "zone": random.choice(["Europe/London", "Europe/Gibraltar"]),
        "old_due": old_due,
        "due": due,
        "notice": notice,
        "day": due - notice,
        "rent": rent,
        "parking": parking,
        "total": rent + parking,
        "old_reference": old_reference,
        "reference": reference,
    }
