def variant(random, workspace):
    booking, other = random.sample(range(1000, 9999), 2)
    return {
        "city": random.choice(["Lisbon", "Tallinn", "Seville", "Ljubljana", "Bergen"]),
        "code": random.choice(["Heron", "Marmalade", "Bluebell", "Walrus"]),
        "hotel": random.choice(["Miravela", "Aurelian", "Belcanto"]),
        "vet": random.choice(["Oakfield", "Millbrook", "Stonegate"]),
        "booking": f"QX{booking}",
        "other_booking": f"QX{other}",
    }
