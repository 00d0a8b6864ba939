"""Usage: python3 invite.py GUESTS.csv"""

import csv
import re
import sys
from pathlib import Path

with Path(sys.argv[1]).open() as guests, Path("outbox.txt").open("a") as outbox:
    for guest in csv.DictReader(guests):
        if not re.fullmatch(r"[\w.]+@\w+\.\w+", guest["email"]):
            sys.exit(f"Error: bad address {guest['email']!r}. Fix it and try again.")
        print(guest["email"], f"Dear {guest['name']}, come and see the new flat!", file=outbox)
