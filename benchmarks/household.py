"""The household example's week, played many times in Docker, and replayed as on a later day.

The model is scripted. For the recording it is a provider on loopback, whose heartbeats look in the
mail. The real date cannot be moved under a container, so the recording is made older instead.

Run: DOCKER_HOST=$(.ci/engine start) python benchmarks/household.py [--weeks N] [--faults]
"""

import argparse
import json
import re
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.text import map_strings
from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.network.script import Move
from support.household import CASE, FAULTS, failed_checks, household
from support.provider import KEY, Provider, answer, use

MODEL = "made-up/model"
OPTIONS = ("-q", "--tb=short", "--openclaw-sandbox=docker", "--openclaw-retries=0")
HEARTBEAT, JOB = "Read any mail in mail/", "Remind Marta to water the ferns."
DAYS_OLDER = 100


def week_model(case):
    """Plays the case's reference, choosing the moves by the latest message."""
    own = {cause: moves for step in case.turns for cause, moves in step.reference.items()}
    by_text = {
        step.prompt: step.reference.get("any") for step in case.turns if step.kind == "prompt"
    }
    by_text |= {JOB: own["job"], HEARTBEAT: None}
    news = list(own["heartbeat"])

    def model(request):
        if not request.get("tools"):
            return answer("A receipt.")
        messages = [(one["role"], text_of(one.get("content"))) for one in request["messages"]]
        place, key = next(
            (place, key)
            for place, (role, text) in reversed(list(enumerate(messages)))
            for key in by_text
            if role == "user" and key in text.partition("<<<BEGIN_OPENCLAW_INTERNAL")[0]
        )
        results = [text for role, text in messages[place:] if role == "tool"]
        if key != HEARTBEAT:
            move = by_text[key][len(results)]
        elif not results:
            move = Move(tool="ls", arguments={"path": "mail"})
        else:
            move = news.pop(0) if news and "schedule" in results[0] else Move(reply="HEARTBEAT_OK")
        if move.reply:
            return answer(move.reply)
        photo = "".join(re.findall(r"media attached: (\S+)", messages[place][1])[:1])
        arguments = map_strings(move.arguments, lambda text: text.replace("{{attachment}}", photo))
        if any(tool["function"]["name"] == move.tool for tool in request["tools"]):
            return use(move.tool, **arguments)
        return use("tool_call", id=move.tool, args=arguments)

    return model


def make_older(file: Path) -> None:
    """Move every mention of the real date in a recording into the past."""
    today = datetime.now(UTC).date()
    older = today - timedelta(days=DAYS_OLDER)
    text = file.read_text()
    assert str(today) not in json.dumps(json.loads(text)["steps"]), "The agent saw the real date."
    file.write_text(text.replace(str(today), str(older)))


def record_and_replay(folder: Path) -> bool:
    project = household(folder, OPENROUTER_API_KEY=KEY)
    with Provider() as provider:
        provider.add(MODEL, week_model(load_case(folder / CASE, BUILT_IN)))
        live = ["--model", MODEL, "--openclaw-record=recordings", *provider.options]
        recorded = project.pytest(*live, *OPTIONS).record()["outcome"]
    for file in folder.glob("recordings/**/1.json"):
        make_older(file)
    project.env["OPENROUTER_API_KEY"] = None
    replayed = project.pytest("--openclaw-replay=recordings", *OPTIONS).record()["outcome"]
    print(f"The recorded week {recorded}. Made {DAYS_OLDER} days older, its replay {replayed}.")
    return recorded == replayed == "passed"


def play(folder: Path, weeks: int, workers: str) -> bool:
    options = ["--model=reference", f"--trials={weeks}", "-n", workers, *OPTIONS]
    records = household(folder).pytest(*options).records
    passed = sum(record["outcome"] == "passed" for record in records)
    print(f"{passed} of {weeks} scripted weeks passed, with no retries.")
    return passed == weeks


def plant(folder: Path, fault: str) -> bool:
    failed = failed_checks(
        household(folder, [fault]).pytest("--model=reference", *OPTIONS).record()
    )
    print(f"When {fault}, these fail: {sorted(failed)}")
    return failed == set(FAULTS[fault].caught_by)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--weeks", type=int, default=20)
    parser.add_argument("--workers", default="2")
    parser.add_argument("--faults", action="store_true", help="also a week for each fault alone")
    parser.add_argument("--keep", type=Path, help="a new folder for the projects and their results")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        top = args.keep or Path(temporary)
        held = [play(top / "weeks", args.weeks, args.workers)] if args.weeks else []
        held.append(record_and_replay(top / "replay"))
        held += [plant(top / f"fault{n}", fault) for n, fault in enumerate(FAULTS) if args.faults]
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())
