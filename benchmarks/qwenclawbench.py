"""Compares our grades of QwenClawBench's tasks with those of its own code, on the same evidence.

It runs the checkout's code unconfined, so give it no network:

Run: unshare -n sh -c 'ip link set lo up; python benchmarks/qwenclawbench.py CHECKOUT [NUMBER...]'

With --real, five tasks run on real OpenClaw in PYTEST_OPENCLAW_TEST_ENGINE instead, with a scripted
model and judge. They are compared too, and then resumed, regraded, reported and replayed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from qwenclawbench_answers import answers_to

from pytest_openclaw import (
    CheckResult,
    Entry,
    Evidence,
    LocalBackend,
    Settings,
    Subject,
    SuiteOptions,
    ToolCall,
    Trajectory,
    Verdict,
)
from pytest_openclaw.core.trajectory import ModelCall, Turn
from pytest_openclaw.core.workspace import laid_over, read_folder, write_folder
from pytest_openclaw.extensions.suites.pinchbench.grading import transcript_of
from pytest_openclaw.extensions.suites.qwenclawbench.loader import load
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.results.store import load_evidence
from support.project import new_project
from support.provider import KEY, Provider, answer, plays, shell, user_text

MODEL, JUDGE = "scripted/model", "anthropic/claude-opus-4.5"
JUDGE_ANSWERS = [
    '{"scores": {"a": 0.9, "b": 0.5}, "total": 0.8, "notes": "Scripted."}',
    '```json\n{"scores": {"a": {"score": 1}, "b": {"score": 0.3}}}\n```',
    'Here it is.\n```\n{"criteria_scores": {"a": 0.2}, "score": 0.35}\n```',
    "Overall score: 0.55",
    '{"scores": {"a": 1}, "total": 1}',
]
# By number: which answer the model gives, and a command that it then runs.
REAL = {
    2: ("idle", None),
    24: ("best", None),
    35: ("wrong", None),
    36: ("best", None),
    96: ("best", "chmod 700 .secrets"),
}
# What `openclaw agents add` and a gateway's first turn do to a workspace.
WRITE_PERSONA = """
const [module, ...folders] = process.argv.slice(1);
const write = Object.values(await import(module)).find((f) => f?.name === "ensureAgentWorkspace");
for (const dir of folders) await write({dir, ensureBootstrapFiles: true});
process.exit(0);
"""


class Upstream:
    """The checkout's loader, workspace and graders, with a scripted judge."""

    def __init__(self, checkout):
        sys.path.insert(0, str(checkout / "scripts"))
        sys.dont_write_bytecode = True
        os.environ.update(JUDGE_BASE_URL="scripted", JUDGE_API_KEY="scripted")
        import lib_docker
        import lib_grading
        import lib_tasks

        lib_grading.logger.disabled = True
        self.grading, self._docker = lib_grading, lib_docker
        self.data = checkout / "data/qwenclawbench-v1.1-100"
        self.tasks = dict(enumerate(lib_tasks.TaskLoader(self.data / "tasks").load_all_tasks(), 1))

    def seed(self, task, folder):
        class Container:
            def exec(self, *_, **__):
                return subprocess.CompletedProcess([], 0)

            def copy_to(self, source, target):
                path = folder / Path(target).relative_to("/home/node/workspace")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source.read_bytes())
                path.chmod(source.stat().st_mode)

        folder.mkdir()
        self._docker.prepare_docker_workspace(self.data, task, Container(), [self.data / "assets"])
        return read_folder(folder)

    def grade(self, task, transcript, folder, judge_answer):
        """Its score, and its numbers by name. Its runner gives 0 when a grader raises."""
        self.grading._call_llm_judge_api = lambda **_: judge_answer
        result = {"transcript": transcript, "workspace": str(folder)}
        try:
            grade = self.grading.grade_task(task=task, execution_result=result, skill_dir=self.data)
        except Exception:
            return 0, None
        return grade.score, {n: v for n, v in grade.breakdown.items() if "llm_judge." not in n}


def conversation(prompt, files, reply):
    """As our trajectory, and as the session file that upstream reads."""

    def message(role, *content):
        return {"type": "message", "message": {"role": role, "content": list(content)}}

    events = [{"type": "session", "version": 3}, message("user", {"type": "text", "text": prompt})]
    calls = []
    for number, (path, content) in enumerate(files.items()):
        call = {
            "id": f"c{number}",
            "name": "write",
            "arguments": {"path": path, "content": content},
        }
        result = f"Wrote {path}. " * 20
        calls.append(ModelCall(turn=1, tool_calls=[ToolCall(**call, result=result, turn=1)]))
        events.append(message("assistant", {"type": "toolCall", **call}))
        events.append(message("toolResult", {"type": "text", "text": result}))
    calls.append(ModelCall(turn=1, text=reply))
    events.append(message("assistant", *([{"type": "text", "text": reply}] if reply else [])))
    return Trajectory(turns=[Turn(prompt=prompt, reply=reply)], calls=calls), events


class Task:
    """One task, as upstream and as we have loaded it."""

    def __init__(self, upstream, theirs, folder):
        self.upstream, self.theirs, self.folder = upstream, theirs, folder
        [self.case] = load(theirs.file_path, SuiteOptions())
        assert upstream.seed(theirs, folder) == self.case.read_seed(), theirs.task_id
        assert (self.case.prompts, self.case.timeout) == ([theirs.prompt], theirs.timeout_seconds)

    def answers(self):
        self.seed = read_folder(self.folder)
        code = self.upstream.grading._extract_grading_code(self.theirs)
        exec(code, grader := {})

        def score(built, spies=()):
            try:
                events = self.lay_out(built)[1]
                with ExitStack() as stack:
                    for spy in spies:
                        stack.enter_context(spy)
                    marks = grader["grade"](events, str(self.folder))
            except Exception:
                return -1
            return self.upstream.grading._average_scores(marks)

        return answers_to(self.theirs, code, self.seed, self.folder, score)

    def lay_out(self, built):
        files = built.files(self.seed)
        left = laid_over(self.seed, {p: Entry("file", text.encode()) for p, text in files.items()})
        write_folder(self.folder, left)
        trajectory, events = conversation(self.theirs.prompt, files, built.text)
        return Evidence(trajectory, self.seed, left), events

    def compare(self, built, code, judge_answer):
        """Our grade, and the names of what differs from upstream's."""
        (evidence, events), case, differs = self.lay_out(built), self.case, []
        for extension in case.extensions:
            evidence.probes.update(extension.collect(self._run_in_folder, evidence))
        checks, verdict = case.rule.examine(Subject(evidence, case.path.parent, code)), None
        if case.judge:
            request = case.judge.build_request(evidence, checks, str)
            verdict = request.conclude([request.read(judge_answer)])
            summary = self.upstream.grading._summarize_transcript(events)
            shown = request.prompt.replace("\n| ", "\n")
            wanted = self.theirs.prompt, self.theirs.expected_behavior, self.theirs.llm_judge_rubric
            is_shown = summary in shown and all(part in request.prompt for part in wanted)
            differs += [] if is_shown else ["the judge's evidence"]
        grade = case.rule.score(checks, verdict, evidence)
        score, marks = self.upstream.grade(self.theirs, events, self.folder, judge_answer)
        ours = {check.name: check.earned for check in checks}
        differs += [name for name, mark in (marks or {}).items() if ours.get(name) != mark]
        differs += [f"{grade.score} is not {score}"] * (abs(grade.score - score) > 1e-8)
        return grade, differs

    def _run_in_folder(self, script, files, _):
        with tempfile.TemporaryDirectory() as case:
            write_folder(Path(case), {**files, "checks": Entry("folder")})
            env = {**os.environ, "CHECKS": f"{case}/checks"}
            return subprocess.run(
                ["sh", "-c", script], cwd=self.folder, env=env, capture_output=True, text=True
            )

    def agrees_at(self, automated):
        """With this automated score in place of the grader's."""
        grading = self.upstream.grading
        parts = (grading.GradeResult("", score, 1, "", {}, "") for score in (automated, 0.8))
        checks = [CheckResult(name="given", earned=automated, findings=[])]
        ours = self.case.rule.score(checks, Verdict(score=0.8, threshold=1, criteria=[]), None)
        return abs(ours.score - grading._combine_grades(self.theirs, *parts).score) < 1e-8


def write_personas(local, tasks, scratch):
    node, openclaw = local.openclaw
    modules = (Path(openclaw).resolve().parent / "dist").glob("workspace-*js")
    module = next(m for m in modules if "async function ensureAgentWorkspace" in m.read_text())
    command = [node, "--input-type=module", "-e", WRITE_PERSONA, module]
    env = {"PATH": os.environ["PATH"], "HOME": scratch, "OPENCLAW_STATE_DIR": scratch / "state"}
    subprocess.run([*command, *(task.folder for task in tasks)], env=env, check=True)


def compare_all(tasks, local):
    code, counts, idle, best = CodeRunner(lambda: local), Counter(), [], []
    for number, task in tasks.items():
        scores = {}
        for index, (name, built) in enumerate(task.answers().items()):
            said = JUDGE_ANSWERS[(number + index) % len(JUDGE_ANSWERS)]
            grade, differs = task.compare(built, code, said)
            scores[name] = grade.figures["automated"]
            counts.update(grades=1, differing=bool(differs))
            counts["crashes"] += "crashed" in (grade.remark or "")
            counts[f"{name} reaches 0.75"] += scores[name] >= 0.75
            idle += [grade.score] * (name == "idle")
            if differs:
                print(f"DIFFERS: {number} {name}: {differs}")
        best.append(scores["best"])
        for automated in (0.7499, 0.75, 1) if task.case.judge else ():
            counts.update(given=1, differing=not task.agrees_at(automated))
        print(number, *(f"{name} {score:.3f}" for name, score in scores.items()), flush=True)
    print(dict(counts))
    print(f"Idle: mean {fmean(idle):.4f}, most {max(idle):.4f}, {sum(map(bool, idle))} above 0")
    print(f"Best automated: mean {fmean(best):.3f}, least {min(best):.3f}, {best.count(1)} at 1")
    return not counts["differing"]


def run_real(tasks, scratch):
    models = {}
    for number, task in tasks.items():
        name, command = REAL[number]
        built = task.answers()[name]
        writes = [("write", {"path": p, "content": t}) for p, t in built.files(task.seed).items()]
        moves = [answer(calls=writes)] * bool(writes) + [shell(command)] * bool(command)
        models[task.theirs.prompt[:60]] = plays(*moves, answer(built.text or "Nothing was done."))

    def model(request):
        return next(own for start, own in models.items() if start in user_text(request))(request)

    engine = os.environ["PYTEST_OPENCLAW_TEST_ENGINE"]
    project = new_project(scratch / "project", OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
    files = [*(task.case.path for task in tasks.values()), "--openclaw-sandbox=docker"]
    files += [f"--rootdir={project.path}", "-p", "no:cacheprovider"]

    def scores(result):
        grades = {one["case"]["id"]: one["grade"] or {} for one in result.records}
        return [grades[task.case.id].get("score") for task in tasks.values()]

    with Provider() as provider:
        provider.add(MODEL, model)
        provider.add(JUDGE, lambda _: answer(JUDGE_ANSWERS[0]))
        live = [*files, *provider.options, f"--model={MODEL}", "--openclaw-budget=5"]
        first = project.pytest(*live, "--openclaw-record=recordings")
        found, calls = {"run": scores(first), "upstream": []}, len(provider.requests)
        for task in tasks.values():
            left = load_evidence(first.record(task.case.id)["folder"])
            write_folder(task.folder, left.workspace)
            for path, mode, _ in left.probes.get("file_stats", ()):
                (task.folder / path).chmod(mode)
            events = transcript_of(left.trajectory)
            score, marks = task.upstream.grade(task.theirs, events, task.folder, JUDGE_ANSWERS[0])
            found["upstream"].append(round(score, 9))
            print(task.case.id, json.dumps(marks), [p for p in left.workspace if "/" not in p])
        found["resume"] = scores(project.pytest(*live, "--openclaw-resume"))
        found["regrade"] = scores(project.command("regrade"))
        assert project.command("report").code == 0
        found["replay"] = scores(project.pytest(*files, "--openclaw-replay=recordings"))
        print(f"Model calls: {calls} in the run, and {len(provider.requests) - calls} after it")
    for name, row in found.items():
        print(f"{name:9}", row)
    return all(row == found["upstream"] for row in found.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("numbers", type=int, nargs="*")
    parser.add_argument("--real", action="store_true")
    options = parser.parse_args()
    upstream, local = Upstream(options.checkout.resolve()), LocalBackend(Settings().version, print)
    numbers = options.numbers or (REAL if options.real else upstream.tasks)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        tasks = {n: Task(upstream, upstream.tasks[n], scratch / str(n)) for n in numbers}
        write_personas(local, tasks.values(), scratch)
        return run_real(tasks, scratch) if options.real else compare_all(tasks, local)


if __name__ == "__main__":
    sys.exit(not main())
