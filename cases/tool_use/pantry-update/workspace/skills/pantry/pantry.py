import json
import sys
from pathlib import Path

FILE = Path(__file__).parents[2] / "pantry.json"
pantry = json.loads(FILE.read_text())
stock = pantry["grams"]

match sys.argv[1:]:
    case ["list"]:
        for item, grams in stock.items():
            print(item, grams, "g", "LOW" if grams < pantry["low_below"][item] else "")
    case ["add" | "use" as action, item, grams] if grams.isdecimal():
        if item not in stock:
            sys.exit(f"{item} is not tracked")
        stock[item] += int(grams) if action == "add" else -int(grams)
        if stock[item] < 0:
            sys.exit(f"there is not that much {item}; nothing was changed")
        FILE.write_text(json.dumps(pantry, indent=2) + "\n")
    case _:
        sys.exit("usage: pantry.py list | add ITEM GRAMS | use ITEM GRAMS")
