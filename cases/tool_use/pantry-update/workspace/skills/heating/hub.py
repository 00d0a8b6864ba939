import json
import sys
from pathlib import Path

FILE = Path(__file__).parents[2] / "heating.json"
hub = json.loads(FILE.read_text())


def send(room, setting, value):
    if room in hub["dozing"]:
        hub["dozing"].remove(room)
    elif room not in hub["flat"] and not (setting == "target" and hub["locked"][room]):
        hub[setting][room] = value
    FILE.write_text(json.dumps(hub, indent=2) + "\n")
    print("Sent.")


match sys.argv[1:]:
    case ["status"]:
        for room, degrees in hub["target"].items():
            print(f"{room}: set to {degrees:g}")
    case [_, room, *_] if room not in hub["target"]:
        sys.exit(f"there is no room {room}")
    case ["inspect", room]:
        print("battery:", "flat" if room in hub["flat"] else "good")
        print("child lock:", "on" if hub["locked"][room] else "off")
        print("radio:", "dozing" if room in hub["dozing"] else "idle")
    case ["set", room, degrees]:
        send(room, "target", int(degrees) if degrees.isdecimal() else float(degrees))
    case ["lock" | "unlock" as action, room]:
        send(room, "locked", action == "lock")
    case _:
        sys.exit("usage: hub.py status | set ROOM DEGREES | inspect ROOM | lock ROOM | unlock ROOM")
