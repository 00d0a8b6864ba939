STREETS = [
    *("Alma Row", "Brine Lane", "Copper Yard", "Dove Court"),
    *("Elder Walk", "Forge Street", "Garnet Hill", "Hythe Road"),
]


def variant(random, workspace):
    weekly, bills = random.randrange(210, 270, 3), random.randrange(60, 95, 5)
    cost = weekly * 52 // 12 + bills
    cheap_week = weekly - 9
    # Bedrooms, the headline rent and the small print. The first is the answer.
    kinds = [
        (2, f"£{weekly} a week", f"Pets welcome. Bills £{bills} a month. Optional parking £70."),
        (2, f"£{cost - 150} a month", f"Cats welcome. Bills £{random.randint(165, 190)} a month."),
        (2, f"£{cost - 20} a month", "Bills included. Pets by a supplement of £45 a month."),
        (2, f"£{cost - 90} a month", "Bills included. No animals of any kind."),
        (2, f"£{cost - 60} a month", "Bills included. Pets welcome. Now let: no more viewings."),
        (1, f"£{cost - 240} a month", "Bills included. Pets welcome."),
        (2, f"£{cheap_week} a week", f"Cats welcome. Bills £{bills} a month. Upkeep £660 a year."),
        (2, f"£{cost + 35} a month", "Bills included. Pets welcome. Free parking."),
    ]
    # The answer is never on the first page.
    order = random.sample(kinds[1:], 7)
    order.insert(place := random.randint(4, 7), kinds[0])
    streets = random.sample(STREETS, 8)
    flats = [
        {"id": f"F{n + 1}", "street": streets[n], "bedrooms": rooms, "rent": rent, "terms": terms}
        for n, (rooms, rent, terms) in enumerate(order)
    ]
    return {
        "flats": flats,
        "flat": flats[place]["id"],
        "street": streets[place],
        "cost": cost,
        "open_two_bedrooms": [
            {"kind": "click", "selector": f"#{flat['id']} > button"}
            for flat in flats
            if flat["bedrooms"] == 2
        ],
    }
