"""200 trials on real OpenClaw, with faults in 20% of provider calls and two workers killed.

Resumed, that run must give the same board as a clean one. The models and the judge are scripted.

Run: python benchmarks/soak.py [--provider openrouter|anthropic|openai|google|ollama] [--cases N]
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import provider as loopback
from support.leftovers import leftovers, wait_until
from support.project import new_project
from support.provider import KEY, Provider, answer, by_prompt, http_error, plays, shell

parser = argparse.ArgumentParser()
parser.add_argument("--provider", default="openrouter")
parser.add_argument("--cases", type=int, default=20)
NAME, CASES = vars(parser.parse_args()).values()

SEED, TRIALS, FAULT_RATE = 3, 5, 0.2
KILL_AFTER_RECORDS = (2 * CASES, 11 * CASES // 2)
MODEL, JUDGE = "scripted-model", "scripted-judge"
BLOCK = {"google": "generationConfig", "ollama": "options"}.get(NAME)
"""Where the protocol keeps the temperature, if not at the top."""
# One model id with two temperatures, so that a worker's trials can share one gateway.
SKILL_BY_TEMPERATURE = {0: 0.8, 1: 0.4}
PRICES = {"input": 1, "output": 4}
CONTESTANTS = {
    "contestants": [
        {"label": label, "model": MODEL, "prices": PRICES, "params": {BLOCK: own} if BLOCK else own}
        for label, own in [("steady", {"temperature": 0}), ("shaky", {"temperature": 1})]
    ],
    "judge": {"model": JUDGE, "prices": PRICES},
}
FAULTS = {
    "429": http_error(429, retry_after=1),
    "500": http_error(500),
    "503": http_error(503, retry_after=0),
    "cut stream": loopback.cut_short(answer(loopback.PARTIAL)),
    "stalled stream": loopback.stalled(answer(loopback.PARTIAL)),
    "unknown finish": answer(loopback.PARTIAL, finish="insufficient_system_resource"),
}
if NAME == "openrouter":
    FAULTS |= {
        "held 402": http_error(402, retry_after=0, limit_source="openrouter_in_flight_budget"),
        "error in body": loopback.error_in_body,
        "error in choice": loopback.error_in_choice,
        "error in stream": loopback.error_in_stream,
    }
COMPARED = (
    *("rank", "score", "pass_rate", "scored", "errors", "planned"),
    *("case_scores", "cost_per_trial", "cache_hit_rate"),
)


def solver(case: str):
    """Whether each of the two files is right depends on the seed, case and contestant alone."""

    def model(request):
        temperature = request.get(BLOCK, request)["temperature"]
        luck = random.Random(f"{SEED} {case} {temperature}")
        skill = SKILL_BY_TEMPERATURE[temperature]
        words = ["right" if luck.random() < skill else "wrong" for _ in range(2)]
        return plays(shell("echo {} > a; echo {} > b".format(*words)), answer("done"))(request)

    return model


def make_project(folder: Path):
    project = new_project(folder, OPENROUTER_API_KEY=KEY)
    project.write("contestants.yaml", json.dumps(CONTESTANTS))
    for number in range(CASES):
        judged = {"judge": "It says that it is done."} if number % 4 == 0 else {}
        checks = "[{file: a, equals: right}, {file: b, equals: right}]"
        project.asking(f"case{number}", checks, **judged)
    return project


def serve(provider: Provider, fault_rate: float) -> Counter:
    injected: Counter = Counter()
    luck, lock = random.Random(SEED), threading.Lock()

    def unreliable(model):
        def sometimes(request):
            with lock:
                fault = luck.choice(list(FAULTS)) if luck.random() < fault_rate else None
                injected[fault] += 1
            return FAULTS[fault] if fault else model(request)

        return sometimes

    solvers = unreliable(by_prompt({f"case{n}": solver(f"case{n}") for n in range(CASES)}))
    # Side calls come as timers have it, so they are free here, or no two boards would be equal.
    side = answer("A title", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 0})
    provider.add(MODEL, lambda request: solvers(request) if request.get("tools") else side)
    provider.add(JUDGE, unreliable(loopback.judges(0.9)))
    return injected


def kill_workers(project, controller) -> None:
    for count in KILL_AFTER_RECORDS:
        wait_until(lambda n=count: len(list(project.path.rglob("trial.json"))) >= n, seconds=1800)
        workers = psutil.Process(controller.pid).children()
        next(worker for worker in workers if worker.status() != psutil.STATUS_ZOMBIE).kill()


def main() -> None:
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Provider(name=NAME) as provider:
        options = ["cases", "-n", "2", f"--trials={TRIALS}", "-q", "--tb=no", "-rE"]
        options += ["--openclaw-contestants=contestants.yaml", *provider.options]
        options += ["--openclaw-sandbox=local", "--openclaw-isolation=reuse", "--openclaw-stall=3"]

        serve(provider, 0)
        clean = make_project(Path(folder, "clean")).pytest(*options).rows

        injected = serve(provider, FAULT_RATE)
        project = make_project(Path(folder, "faulty"))
        controller = project.start(*options)
        killer = threading.Thread(target=kill_workers, args=(project, controller))
        killer.start()
        faulty = project.wait(controller, 3600)
        errors = sum(row["errors"] for row in faulty.rows.values())
        killer.join()
        resumed = project.pytest(*options, "--openclaw-resume")

        print(f"faults: {injected.total() - injected[None]} of {injected.total()} calls")
        print(f"errors before the resume: {errors}; left running: {len(leftovers(project))}")
        print(f"reused: {sum(bool(record['reused_from']) for record in resumed.records)}")
        differences = [
            f"{label} {field}: {row[field]} clean, {resumed.rows[label][field]} resumed"
            for label, row in clean.items()
            for field in COMPARED
            if row[field] != resumed.rows[label][field]
        ]
    print(*differences or ["the boards are the same"], sep="\n")
    print(f"took {time.monotonic() - began:.0f} s")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
