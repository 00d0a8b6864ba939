"""Turn the time tracker's export into what each client owes."""

import csv
from collections import defaultdict
from pathlib import Path

with Path("rates.csv").open() as file:
    rates = {row["client"]: float(row["per_hour"]) for row in csv.DictReader(file)}

hours = defaultdict(float)
with Path("timesheet.csv").open() as file:
    for row in csv.DictReader(file):
        hours[row["client"]] += float(row["hours"])

with Path("invoice.csv").open("w") as file:
    print("client,amount", file=file)
    for client in sorted(hours):
        print(f"{client},{hours[client] * rates[client]:.2f}", file=file)
