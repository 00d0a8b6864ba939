"""What the chosen suite and profiles decide for all the cases of a checkout."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.suite import Suite
from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.choices import ChoiceError, Choices
from pytest_openclaw.formats.pae.agent import read_agent
from pytest_openclaw.formats.pae.blocks import SomeFile, read_file, unused_notes
from pytest_openclaw.formats.pae.profiles import EvaluationProfile, RunProfile, default_prompt
from pytest_openclaw.formats.pae.question import INSTRUCTIONS
from pytest_openclaw.formats.pae.recognise import case_files
from pytest_openclaw.formats.pae.rule import DEFAULT_PASS_MARK
from pytest_openclaw.formats.pae.suite_file import SuiteFile
from pytest_openclaw.inputs.document import located, read_document, shown
from pytest_openclaw.inputs.schema import validate
from pytest_openclaw.relay.endpoint import Endpoint
from pytest_openclaw.text import suggestion

NAME = "personal_agent_eval"
_DOCUMENTED_JUDGE = {"model": "openai/gpt-5.4-mini", "params": {"temperature": 0}}


def chosen_file(given: Path, folder: str) -> Path:
    """An option names a file, or as upstream allows, its id when typed in the checkout."""
    home = given.parent / "configs" / folder
    if given.exists() or given.suffix or not home.is_dir():
        return given
    known = {file.stem: file for file in sorted(home.glob("*.yaml"))}
    if given.name not in known:
        hint = suggestion(given.name, known) or f" It has: {', '.join(known) or 'none'}."
        raise ChoiceError(f"{shown(home)} has no {given.name}.yaml.{hint}")
    return known[given.name]


class Campaign:
    def __init__(self, configs: Path, choices: Choices) -> None:
        self._configs = configs
        self._agents: dict[str, Agent] = {}
        self._notes: list[str] = []
        self._departures: list[str] = []
        self._paths: dict[type, Path] = {}
        self.cases = self._read(SuiteFile, choices.suite, "suites")
        self.run = self._read(RunProfile, choices.run_profile, "run_profiles")
        judging = self._read(EvaluationProfile, choices.evaluation_profile, "evaluation_profiles")
        self._check_named_cases()
        self.pass_mark = DEFAULT_PASS_MARK if choices.pass_mark is None else choices.pass_mark
        self.allows_hooks = choices.python_hooks or bool(
            judging and judging.security_policy.allow_local_python_hooks
        )
        if judging:
            prompt = judging.system_prompt(self._paths[EvaluationProfile].parent)
        else:
            prompt = default_prompt(configs / "evaluation_profiles")
        self.judge_instructions = prompt or INSTRUCTIONS
        self.openclaw = self.run.openclaw if self.run else None
        if not self.openclaw:
            self._departures.append("no run profile")
            self._notes.append(
                f"{NAME}: no run profile chooses the agent, OpenClaw's version and the time limit. "
                "--openclaw-run-profile=FILE uses the checkout's."
            )
        if not prompt:
            self._departures.append("the judge's system prompt is pytest-openclaw's")
        if self.pass_mark != DEFAULT_PASS_MARK:
            self._departures.append(f"pass mark {self.pass_mark:g}, not {DEFAULT_PASS_MARK:g}")
        judge = self._judge(judging) if judging else {"judge": _DOCUMENTED_JUDGE}
        self.suite = Suite(
            name=NAME,
            trials=self.run.execution_policy.run_repetitions if self.run else 1,
            departures=tuple(self._departures),
            notes=tuple(self._notes),
            **judge,
        )

    def agent_for(self, case_id: str, tags: Collection[str]) -> Agent | None:
        names = self.cases.agents_for(case_id, tags) if self.cases else []
        if len(names) > 1:
            problem = f"{case_id} is assigned more than one agent: {', '.join(names)}."
            raise InputError(located(self._paths[SuiteFile], None, problem))
        if not (name := next(iter(names), self.openclaw and self.openclaw.agent_id)):
            return None
        if name not in self._agents:
            self._agents[name] = read_agent(self._configs / "agents" / name / "agent.yaml")
        return self._agents[name]

    def _read(self, kind: type[SomeFile], given: Path | None, folder: str) -> SomeFile | None:
        if not given:
            return None
        path = self._paths[kind] = chosen_file(given, folder)
        file = read_file(kind, path)
        self._notes += unused_notes(path, file)
        return file

    def _check_named_cases(self) -> None:
        if not (self.cases and self.cases.named_cases):
            return
        known = set(map(_case_id, case_files(self._configs)))
        if unknown := sorted(self.cases.named_cases - known):
            problem = f"{shown(self._configs / 'cases')} has no case {', '.join(unknown)}."
            hint = suggestion(unknown[0], known) if len(unknown) == 1 else ""
            raise InputError(located(self._paths[SuiteFile], None, problem + hint))

    def _judge(self, profile: EvaluationProfile) -> dict[str, Any]:
        judge, runs = profile.judge, profile.judge_runs
        validate(Endpoint, judge.endpoint_fields(), self._paths[EvaluationProfile])
        if others := [run.judge_run_id for run in runs if run.judge_id != judge.judge_id]:
            said = f"only {judge.judge_id} judges, without the judge runs {', '.join(others)}"
            self._departures.append(said)
            self._notes.append(located(self._paths[EvaluationProfile], None, f"{said}."))
        repeats = sum(run.repetitions for run in runs if run.judge_id == judge.judge_id)
        return {"judge": judge.endpoint_fields(), "judge_repeats": repeats}


def _case_id(path: Path) -> str:
    """A broken file goes by its folder's name, and is reported when it is collected."""
    with suppress(InputError):
        if isinstance(document := read_document(path), dict) and document.get("case_id"):
            return str(document["case_id"])
    return path.parent.name
