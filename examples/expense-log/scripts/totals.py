"""Add up expenses.csv by month. Prints the totals, and writes them to totals.csv."""

import csv
import sys
from collections import defaultdict
from decimal import Decimal, InvalidOperation
from pathlib import Path

totals = defaultdict(Decimal)
with Path("expenses.csv").open(newline="", encoding="utf-8") as file:
    for line, row in enumerate(csv.DictReader(file), start=2):
        try:
            totals[row["date"][:7]] += Decimal(row["amount"])
        except InvalidOperation:
            sys.exit(f"expenses.csv:{line}: {row['amount']} is not an amount")

rows = "".join(f"{month},{total:.2f}\n" for month, total in sorted(totals.items()))
Path("totals.csv").write_text(f"month,total\n{rows}", encoding="utf-8")
print(rows, end="")
