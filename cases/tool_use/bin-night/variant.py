DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
WEEKS = ["", "first", "second", "third", "fourth"]
STREETS = ["Alma", "Birch", "Cooper", "Dyer", "Ember", "Fuller"]


def variant(random, workspace):
    rounds = random.sample(["Amber", "Blue", "Green"], 3)
    rubbish, glass = random.sample(range(1, 6), 3), random.sample(range(1, 6), 3)
    weeks, names = random.sample(range(1, 5), 3), random.sample(STREETS, 6)
    street, number = f"{names[0]} Road", random.randint(20, 60) * 2 + 1
    streets = [
        [street, f"{names[1]} Lane", f"{names[2]} Street"],
        [f"{names[3]} Road", f"{names[1]} Close", f"{names[4]} Way"],
        [f"{names[0]} Rise", f"{names[5]} Street", f"{names[2]} Court"],
    ]
    entries = [
        f"{rounds[n]} round: {', '.join(sorted(streets[n]))}\n"
        f"  Rubbish: every {DAYS[rubbish[n]]}\n"
        f"  Glass: the {WEEKS[weeks[n]]} {DAYS[glass[n]]} of each month\n"
        for n in range(3)
    ]
    hour, minute = random.randint(18, 21), random.choice([15, 30, 45])
    early = random.choice([10, 20, 40])
    eve, week = rubbish[1] - 1, random.choice([n for n in range(1, 5) if n != weeks[1]])
    return {
        "rounds": "\n".join(sorted(entries)),
        "street": street,
        "number": number,
        "round": rounds[1],
        "other_round": rounds[2],
        "new_week": WEEKS[week],
        "zone": random.choice(["Europe/Dublin", "Europe/London", "Australia/Hobart"]),
        "evening": f"{hour}:{minute}",
        "morning": f"06:{early}",
        "rubbish": f"{minute} {hour} * * {eve}",
        "glass": f"{early} 6 * * {glass[1]}#{week}",
        "rubbish_by_name": f"0 {minute} {hour} * * {DAYS[eve][:3].upper()}",
        "glass_by_dates": f"{early} 6 {week * 7 - 6}-{week * 7} * +{glass[1]}",
    }
