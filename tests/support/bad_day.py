"""Makes an installation with OpenClaw's own commands, and has its assistant make a mistake.

`python tests/support/bad_day.py FOLDER` leaves a copy of the state folder there.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.conversation_samples import OPENCLAW, STATE, TOKEN, WORKSPACE, Household, go_apart
from support.conversations import CURRENT
from support.provider import KEY, Provider, answer, judges, use, user_text

MODEL = "acme/home"
RULE = "In calendar.md, a later line about an appointment replaces an earlier one."
CALENDAR = "- dentist: Tuesday at 10:00\n- dentist: Thursday at 15:30\n"


def assistant(request):
    """It reads the calendar, and takes the first entry unless its instructions have the rule."""
    if not request.get("tools"):
        return answer("A title")
    messages = request["messages"]
    said = [json.dumps(one["content"]) for one in messages if one["role"] == "user"]
    if "dentist" not in [one for one in said if "INTERNAL_CONTEXT" not in one][-1]:
        return answer("Good morning, Marta.")
    if not (results := [one["content"] for one in messages if one["role"] == "tool"]):
        return use("read", path="calendar.md")
    entries = re.findall(r"dentist: (.+)", results[-1]) or ["no day that I know"]
    return answer(f"It is on {entries[-1 if RULE in json.dumps(messages[0]) else 0]}.")


def judge(request):
    """It passes an answer that has the criterion's time."""
    criteria, _, evidence = user_text(request).partition("=== EVIDENCE")
    time = re.search(r"(?m)^1\. .*?(\d\d:\d\d)", criteria)[1]
    return judges(int(any(time in one for one in re.findall("It is on .*", evidence))))(request)


def main(folder):
    go_apart(CURRENT)
    with Provider() as provider:
        provider.add(MODEL, assistant)
        home = Household(CURRENT)
        home.openclaw(
            *("onboard", "--non-interactive", "--accept-risk", "--skip-health", "--skip-channels"),
            *("--no-install-daemon", "--auth-choice=custom-api-key", f"--custom-api-key={KEY}"),
            *(f"--custom-base-url={provider.url}", f"--custom-model-id={MODEL}"),
        )
        home.openclaw("channels", "add", "--channel=telegram", f"--token={TOKEN}")
        telegram = {"apiRoot": "http://127.0.0.1:8081", "allowFrom": ["4242"]}
        Path("patch.json").write_text(json.dumps({"channels": {"telegram": telegram}}))
        home.openclaw("config", "patch", "--file=patch.json")
        (WORKSPACE / "BOOTSTRAP.md").unlink(missing_ok=True)
        (WORKSPACE / "calendar.md").write_text(CALENDAR)
        subprocess.Popen([*OPENCLAW, "gateway", "run"])
        home.write("Hello.", until="Marta")
        home.write("/new", until="New session")
        home.write("Good morning.", until="Marta")
        home.write("When is my dentist appointment?", until="Tuesday")
        home.write("You were wrong!", until="Marta")
        (WORKSPACE / "calendar.md").write_text("Nothing is planned.\n")
        subprocess.run(["cp", "-a", STATE, folder], check=True)


if __name__ == "__main__":
    main(sys.argv[1])
