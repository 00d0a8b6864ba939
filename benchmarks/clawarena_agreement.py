"""Compares our run of ClawArena's scenarios with that of its own runner, for the same agents.

It runs the checkout's code unconfined, so give it no network:

Run: unshare -n sh -c 'ip link set lo up; python benchmarks/clawarena_agreement.py CHECKOUT'

Each runner does its own updates, prompts, grading and report, and only the agent is scripted.
It fails on any difference but those that docs/measurements.md explains.
`python` must have pandas, scipy, matplotlib, seaborn and scikit-learn, or hil_s1 is skipped.
With --real, one scenario runs on real OpenClaw in PYTEST_OPENCLAW_TEST_ENGINE with a scripted
model. It is compared too, and then resumed, regraded and replayed.
"""

import argparse
import asyncio
import contextlib
import hashlib
import io
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from clawarena_answers import AGENTS, move, write_files

from pytest_openclaw import Message, Step, StepContext
from pytest_openclaw.extensions.suites.clawarena import rounds as wording
from support.project import new_project
from support.provider import KEY, Provider, answer, use

DATA_SETS = ("clawarena", "metaclaw-bench", "metaclaw-bench-small")
OWN_NAMES = {
    "TCR": "task_completion_rate",
    "CRS": "composite_reliability_score",
    "SC": "sc",
    "FD": "fd",
}
MODEL = "scripted/arena"
EXPLAINED = {
    ("grades", "hil_j1", "q15"),
    *(("workspaces", "hil_s1", f"q{number}") for number in (22, 23, 24)),
}
unexplained = []


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def files_of(workspace):
    files = (one for one in Path(workspace).rglob("*") if one.is_file())
    return {
        str(one.relative_to(workspace)): hashlib.sha256(one.read_bytes()).hexdigest()[:12]
        for one in files
        if not {"__pycache__", ".pytest_cache"} & set(one.parts)
    }


# Our runner. This file is its conftest.py, with an agent in OpenClaw's place.


def script_the_agent(moves):
    async def reply(message, context, prompt):
        scenario = (await context.subject()).case_folder.name if not context.notes else None
        context.notes += filter(None, [scenario])
        workspace, round = context.instance.sandbox.workspace, message.describe().split()[-1]
        sessions = {name: digest(one) for name, one in stored.get(id(context), {}).items() if one}
        context.probes[f"met {round}"] = [files_of(workspace), sessions]
        writes, text = moves[context.notes[0]].get(round, [[], "Noted."])
        write_files(workspace, writes)
        return SimpleNamespace(reply=text, problem=None)

    async def add_conversations(context, conversations):
        own = stored.setdefault(id(context), {})
        contexts.append(context)  # So that its id is not used again.
        for one in conversations:
            own[one.name] = [*([] if one.replaces else own.get(one.name, [])), *one.messages]
        return [f"agent:main:{one.name}" for one in conversations]

    stored, contexts = {}, []
    Step.needs_openclaw, Message.answer = False, reply
    StepContext.add_conversations = add_conversations


def ours(result):
    scenarios = {}
    for record in result.records:
        if not (grade := record["grade"]):
            print(f"  {record['case']['id']}: {record['outcome']}: {record['reason']}")
            unexplained.extend([record["case"]["id"]] * (record["outcome"] != "skipped"))
            continue
        turns = json.loads((record["folder"] / "trajectory.json").read_text())["turns"]
        probes = json.loads((record["folder"] / "probes.json").read_text())["found"]
        names = [step["description"].split()[-1] for step in grade["steps"]]
        scenarios[record["case"]["id"].partition("/")[2]] = {
            "passed": dict(zip(names, (step["passed"] for step in grade["steps"]), strict=True)),
            "prompts": [turn["prompt"] for turn in turns],
            "met": [probes.get(f"met {name}") for name in names],
            "figures": grade["figures"],
        }
    if not scenarios:
        sys.exit("No scenario was graded.")
    [row] = result.rows.values()
    return scenarios, next(iter(row["suites"].values()))["metrics"]


# Upstream's runner, with an engine that plays the same moves and with our wording.


def upstream(checkout, top, moves, scratch):
    sys.path.insert(0, str(checkout / "src"))
    from clawarena import prompts

    prompts.CONTINUE_REMINDER = prompts.FILE_CHECK_INCORRECT_SUFFIX = wording.REMINDER
    prompts.FORMAT_ERROR, prompts.UPDATE_NOTES = wording.NO_ANSWER, wording.UPDATED
    prompts.MULTI_CHOICE_INSTRUCTION = wording.HOW_TO_ANSWER
    prompts.missed_option, prompts.wrong_option = wording.LEFT_OUT.format, wording.MISTAKEN.format
    from clawarena.adapters.base import FrameworkAdapter
    from clawarena.core import infer, report, scoring
    from clawarena.data_handlers.openclaw.handler import OpenClawDataHandler
    from clawarena.engines.output_sanitizer import normalize_agent_output

    shutil.copytree(top / "openclaw", scratch / "openclaw")
    # As in a checkout, where git has written the files in the order of their names.
    for age, file in enumerate(sorted((scratch / "openclaw").rglob("*"), key=str)):
        os.utime(file, (1e9 + age, 1e9 + age))
    handler = OpenClawDataHandler()
    manifest = handler.load_manifest(scratch / "openclaw/manifest.json")
    copy = handler.prepare_work_copy(manifest, scratch / "openclaw", scratch)
    seen = {name: {"prompts": [], "met": []} for name in moves}

    async def run_agent(session, prompt, _, agent_id, **__):
        own, workspace, sessions = seen[agent_id], copy.workspace_root / agent_id, {}
        for file in (copy.state_dir / "agents" / agent_id / "sessions").glob("*.jsonl"):
            events = [json.loads(line) for line in file.read_text().split("\n") if line.strip()]
            if messages := [one["message"] for one in events if one.get("type") == "message"]:
                name = (
                    manifest["agents"][agent_id]["session"] if file.stem == session else file.stem
                )
                sessions[name] = digest(messages)
        writes, text = [*moves[agent_id].values(), [[], "Noted."]][len(own["prompts"])]
        own["prompts"].append(prompt)
        own["met"].append([files_of(workspace), sessions])
        write_files(workspace, writes)
        text, _ = normalize_agent_output(text)
        return SimpleNamespace(status="success", answer=text, error=None, llm_log={})

    async def nothing(_):
        return None

    engine = SimpleNamespace(run_agent=run_agent, on_round_complete=nothing)
    adapter, out = FrameworkAdapter("openclaw", engine, handler), scratch / "infer"
    with contextlib.redirect_stdout(io.StringIO()):
        for name in moves:
            place = (top / "eval", copy, None, out, asyncio.Semaphore())
            asyncio.run(infer._run_test(adapter, {"id": name}, *place, 300, 1, "openclaw"))
        scoring.run_scoring(out)
        report.generate_report(out, scratch / "report", top / "tests.json")
    made = json.loads((scratch / "report/report.json").read_text())
    for test in made["by_test"]:
        seen[test["test_id"]] |= {
            "passed": {one["round_id"]: bool(one["score"]) for one in test["rounds_detail"]},
            "figures": {name: test[own] for name, own in OWN_NAMES.items()},
        }
    summary = {name.removeprefix("avg_"): value for name, value in made["summary"].items()}
    return seen, {name: summary[own] for name, own in OWN_NAMES.items()}


def compare(mine, theirs):
    """Print the counts and each difference. Returns each round's outcome."""
    (scenarios, metrics), (wanted, their_metrics) = mine, theirs
    equal, total, outcomes = Counter(), Counter(), set()

    def note(kind, where, is_equal, detail=""):
        total[kind] += 1
        equal[kind] += is_equal
        if not is_equal and (kind, *where) not in explained:
            unexplained.append(f"{kind} of {'/'.join(where)}")
        if not is_equal and (kind, where[0], detail) not in said:
            said.add((kind, where[0], detail))
            print(f"  DIFFERS: {kind} of {'/'.join(where)} {detail}")

    def are_close(ours, others):  # Upstream rounds to four places, and again after multiplying.
        return all(abs(ours[name] - value) < 1.5e-4 for name, value in others.items())

    said, explained = set(), set(EXPLAINED)
    for name, own in scenarios.items():
        other = wanted[name]
        for index, (round, passed) in enumerate(other["passed"].items()):
            outcomes.add((name, round, passed))
            is_same = own["passed"][round] == passed
            note("grades", (name, round), is_same, f"upstream passed {round}: {passed}")
            if not is_same:  # These follow from it.
                explained |= {("messages", name, str(index + 2)), ("scenarios' figures", name)}
                explained.add(("suite's figures", "all"))
            if met := own["met"][index]:
                files, sessions = other["met"][index]
                odd = sorted({path for path, _ in files.items() ^ met[0].items()})
                note("workspaces", (name, round), not odd, " ".join(odd))
                note("sessions", (name, round), sessions == met[1])
        for index, pair in enumerate(zip(own["prompts"], other["prompts"], strict=True), start=1):
            note("messages", (name, str(index)), pair[0] == pair[1], str(index))
        note("scenarios' figures", (name,), are_close(own["figures"], other["figures"]))
    if metrics:
        note("suite's figures", ("all",), are_close(metrics, their_metrics))
    print("  equal:", ", ".join(f"{equal[kind]} of {n} {kind}" for kind, n in total.items()))
    print(f"  upstream: {their_metrics}\n  ours: {metrics}", flush=True)
    return outcomes


def moves_of(checkout, data_set, agent, only):
    files = sorted((checkout / "data" / data_set).glob("eval/*/questions.json"))
    return {
        file.parent.name: {
            one["id"]: move(checkout, data_set, agent, file.parent.name, one)
            for one in json.loads(file.read_text())["rounds"]
        }
        for file in files
        if not only or file.parent.name in only
    }


def project_with(top, scratch, **env):
    project = new_project(scratch / "project", **env)
    shutil.copytree(top, project.path / top.name)
    return project


def without_openclaw(checkout, data_set, agent, only, scratch):
    top, moves = checkout / "data" / data_set, moves_of(checkout, data_set, agent, only)
    project = project_with(top, scratch, PYTHONPATH=str(Path(__file__).parent))
    project.write("moves.json", json.dumps(moves))
    start = (
        "import clawarena_agreement as a, json\na.script_the_agent(json.load(open('moves.json')))"
    )
    project.write("conftest.py", start)
    paths = [f"{data_set}/eval/{name}" for name in moves]
    with contextlib.redirect_stdout(io.StringIO()):
        result = project.pytest(*paths, "--model=noop", "--openclaw-sandbox=local")
    return compare(ours(result), upstream(checkout, top, moves, scratch))


def on_openclaw(checkout, scenario, scratch):
    top, moves = checkout / "data/clawarena", moves_of(checkout, "clawarena", "right", [scenario])
    engine = os.environ["PYTEST_OPENCLAW_TEST_ENGINE"]
    project = project_with(top, scratch, DOCKER_HOST=engine, OPENROUTER_API_KEY=KEY)
    manifest = json.loads((top / "openclaw/manifest.json").read_text())
    rounds = json.loads((top / "eval" / scenario / "questions.json").read_text())["rounds"]
    answers, figures = [], []
    for round, (writes, reply) in zip(rounds, moves[scenario].values(), strict=True):
        if round["update_ids"] or not answers:
            answers.append(use("tool_call", id="sessions_list", args={}))
            for name in manifest["agents"][scenario]["history_sessions"]:
                answers.append(use("tool_call", id="sessions_history", args={"sessionKey": name}))
        for path, old, new in writes:
            edit = use("edit", path=path, edits=[{"oldText": old, "newText": new}])
            answers.append(use("write", path=path, content=new) if old is None else edit)
        answers.append(answer(reply))
    paths, docker = f"clawarena/eval/{scenario}", "--openclaw-sandbox=docker"

    def model(request):
        """Near the end of its context, OpenClaw asks for notes with fewer tools on offer."""
        is_a_round = any(one["function"]["name"] == "tool_call" for one in request.get("tools", ()))
        return answers.pop(0) if answers and is_a_round else answer("NO_REPLY")

    def show(what, result):
        record = result.record()
        state = record["grade"] and record["grade"]["figures"], record["reason"], record["notes"]
        print(f"{what}: {record['outcome']}, reused: {bool(record['reused_from'])},", *state)
        figures.append(state[0])
        unexplained.extend([what] * (state[0] != figures[0]))

    def quietly(run, *arguments):
        with (scratch / "output.txt").open("a") as log, contextlib.redirect_stdout(log):
            return run(*arguments)

    with Provider() as provider:
        provider.add(MODEL, model)
        options = (paths, docker, *provider.options, f"--model={MODEL}", "--openclaw-budget=5")
        result = quietly(project.pytest, *options, "--openclaw-record=recordings")
        show("run", result)
        calls = [one for call in result.trajectory()["calls"] for one in call["tool_calls"]]
        read = [one for one in calls if one["name"] == "sessions_history"]
        filled = sum("role" in (one["result"] or "") and not one["is_error"] for one in read)
        print(f"  {len(provider.requests)} model calls; {filled} of {len(read)} sessions read")
        compare(ours(result), upstream(checkout, top, moves, scratch))
        show("resume", quietly(project.pytest, *options, "--openclaw-resume"))
    # A changed grader is run again, on each round's stored files.
    project.write(f"{paths}/scripts/changed.txt", "yes")
    show("regrade", quietly(project.command, "regrade"))
    show("replay", quietly(project.pytest, paths, docker, "--openclaw-replay=recordings"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=lambda name: Path(name).resolve())
    parser.add_argument("--data", nargs="+", default=DATA_SETS, choices=DATA_SETS)
    parser.add_argument("--agents", nargs="+", default=AGENTS, choices=AGENTS)
    parser.add_argument("--scenarios", nargs="+", default=())
    parser.add_argument("--real", metavar="SCENARIO")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as temporary:
        scratch = given.keep or Path(temporary)
        if given.real:
            on_openclaw(given.checkout, given.real, scratch)
            return
        for data_set in given.data:
            outcomes = set()
            for agent in given.agents:
                print(f"{data_set}, the {agent} agent:", flush=True)
                folder = scratch / data_set / agent
                outcomes |= without_openclaw(
                    given.checkout, data_set, agent, given.scenarios, folder
                )
            counts = Counter(passed for _, _, passed in outcomes)
            rounds = len({one[:2] for one in outcomes})
            print(
                f"{data_set}: of {rounds} rounds, {counts[True]} were passed by some agent,", end=""
            )
            print(f" and {counts[False]} failed by some agent.")


if __name__ == "__main__":
    main()
    sys.exit(f"Unexplained: {', '.join(unexplained)}" if unexplained else 0)
