from datetime import date, timedelta


def variant(random, workspace):
    ranges = {"sofa": (80, 140), "rug": (20, 45), "piano": (190, 260), "camera": (180, 240)}
    ranges |= {"coats": (24, 48), "laptop": (70, 120), "plumber": (14, 26)}
    cost = {name: random.randint(*tens) * 10 for name, tens in ranges.items()}
    terms = {"limit": random.choice([1250, 1500]), "water": random.choice([350, 400, 450])}
    terms |= {"voluntary": random.choice([50, 75, 150]), "days": random.choice([21, 28, 45])}
    found = date(2027, 3, random.randint(12, 26))
    covered = cost["sofa"] * 6 // 10 + cost["rug"] + terms["limit"] + cost["camera"]
    payout = covered + cost["coats"] // 2 - terms["water"] - terms["voluntary"]
    return {
        **cost,
        **terms,
        "burst": found - timedelta(3),
        "found": found,
        "claim_by": found + timedelta(terms["days"]),
        "payout": payout,
        "payout_with_comma": f"{payout:,}",
    }
