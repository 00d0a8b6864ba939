def variant(random, workspace):
    # None of these comes to a half centimetre.
    inches = {"width": random.randint(78, 90), "depth": random.randint(36, 39)}
    inches["height"] = random.randint(30, 35)
    asking, percent = random.randint(32, 48) * 10, random.choice([12, 15, 18])
    reduced, stool = asking * (100 - percent) // 500 * 5, random.choice([20, 25, 30])
    day = random.choice(["Saturday", "Sunday"])
    return {
        **{f"{name}_inches": n for name, n in inches.items()},
        **{name: (n * 254 + 50) // 100 for name, n in inches.items()},
        "asking": asking,
        "percent": percent,
        "reduced": reduced,
        "stool": stool,
        "price": reduced - stool,
        "day": day,
        "day_short": day[:3],
    }
