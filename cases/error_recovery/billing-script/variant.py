from decimal import Decimal

RATES = {"Alder Books": 60, "Brook Dental": 72, "Corvid Games": 90}
WORK = [
    ("Alder Books", "Catalogue layout", "yes"),
    ("Brook Dental", '"Leaflet, first draft"', "yes"),
    ("Alder Books", "Redoing my own mistake", "no"),
    ("Corvid Games", "Box art", "yes"),
    ("Brook Dental", '"Leaflet, corrections"', "yes"),
    ("Alder Books", "Cover", "yes"),
    ("Corvid Games", "Sales call", "no"),
]


def variant(random, workspace):
    lines, billed = ["date,client,task,duration,billable"], dict.fromkeys(RATES, 0)
    days = sorted(random.sample(range(1, 30), len(WORK)))
    for day, (client, task, billable) in zip(days, WORK, strict=True):
        minutes = random.randrange(25, 300, 5)
        billed[client] += minutes if billable == "yes" else 0
        duration = f"{minutes // 60}:{minutes % 60:02}"
        lines.append(f"2026-05-{day:02},{client},{task},{duration},{billable}")
    (workspace / "timesheet.csv").write_text("\n".join(lines) + "\n")
    return {
        client.split()[0].lower(): f"{Decimal(billed[client] * rate) / 60:.2f}"
        for client, rate in RATES.items()
    }
