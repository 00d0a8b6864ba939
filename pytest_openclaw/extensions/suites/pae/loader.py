"""A test.yaml as a case, under the suite and profiles that the options choose."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, Suite, why_not_a_tag
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.errors import InputError, SuiteOptionError, Written
from pytest_openclaw.core.parsing import located, read_document, shown
from pytest_openclaw.core.schema import validate
from pytest_openclaw.core.text import suggestion
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.extensions.suites.pae.case_file import PaeCaseFile, ResolvedInput, read_input
from pytest_openclaw.extensions.suites.pae.checks import (
    HostPathCheck,
    WorkspaceFile,
    expected_paths,
)
from pytest_openclaw.extensions.suites.pae.config_files import (
    EvaluationProfile,
    RunProfile,
    SomeFile,
    SuiteFile,
    default_prompt,
    read_agent,
    read_file,
    unused_notes,
)
from pytest_openclaw.extensions.suites.pae.grading import (
    DEFAULT_PASS_MARK,
    OverallRule,
    checks_digest,
)
from pytest_openclaw.extensions.suites.pae.judging import (
    INSTRUCTIONS,
    SixDimensions,
    criteria,
    target,
)
from pytest_openclaw.extensions.suites.pae.recognise import (
    CASE_PATTERNS,
    case_files,
    configs_folder,
)
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.run.options import SuiteOptions

NAME = "personal_agent_eval"
_DOCUMENTED_JUDGE = {"model": "openai/gpt-5.4-mini", "params": {"temperature": 0}}

_LLM_PROBE = "it is an llm_probe case, which upstream runs without OpenClaw"
_NO_HOOKS = "it has a Python hook; --openclaw-python-hooks lets that run"
_OFFICIAL_IMAGE = re.compile(r"ghcr\.io/openclaw/openclaw:(\d{4}\.\d+\.\d+)")


def chosen_file(option: Path, folder: str) -> Path:
    """An option names a file, or as upstream allows, its id when typed in the checkout."""
    home = option.parent / "configs" / folder
    if option.exists() or option.suffix or not home.is_dir():
        return option
    known = {file.stem: file for file in sorted(home.glob("*.yaml"))}
    if option.name not in known:
        hint = suggestion(option.name, known) or f" It has: {', '.join(known) or 'none'}."
        raise SuiteOptionError(f"{shown(home)} has no {option.name}.yaml.{hint}")
    return known[option.name]


class SuiteSelection:
    """What the chosen suite and profiles decide for all the cases of a checkout."""

    def __init__(self, configs: Path, options: SuiteOptions) -> None:
        self._configs = configs
        self._agents: dict[str, Agent] = {}
        self._notes: list[str] = []
        self._departures: list[str] = []
        self._paths: dict[type, Path] = {}
        self.cases = self._read(SuiteFile, options.suite, "suites")
        self.run = self._read(RunProfile, options.run_profile, "run_profiles")
        judging = self._read(EvaluationProfile, options.evaluation_profile, "evaluation_profiles")
        self._check_named_cases()
        self.pass_mark = DEFAULT_PASS_MARK if options.pass_mark is None else options.pass_mark
        self.allows_hooks = options.python_hooks or bool(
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
            patterns=CASE_PATTERNS,
            ends_at_a_failed_turn=True,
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

    def _read(self, kind: type[SomeFile], option: Path | None, folder: str) -> SomeFile | None:
        if not option:
            return None
        path = self._paths[kind] = chosen_file(option, folder)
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


class PaeCase(Case):
    """A case from a test.yaml. It has no starting files of its own."""

    checked_paths: tuple[str, ...] = ()
    fault: str | None = None
    """What is wrong with a file that it names. That is an error of this case alone."""

    @property
    def key_paths(self) -> list[str]:
        return list(dict.fromkeys([*self.outputs, *self.checked_paths]))

    def read_seed(self) -> Tree:
        if self.fault:
            raise InputError(self.fault)
        return {}


def load(path: Path, options: SuiteOptions) -> list[Case]:
    file = read_file(PaeCaseFile, path)
    configs = configs_folder(path)
    selection = _selection(configs or path.parent.parent.parent, options, id(options))
    is_selected = not selection.cases or selection.cases.selects(file.case_id, file.tags)
    skip, checks = _why_not_run(file, selection), file.deterministic_checks
    agent, case_input, digest_of_checks, fault = None, ResolvedInput(), "", None
    try:
        agent = None if skip else selection.agent_for(file.case_id, file.tags)
    except InputError as error:
        if is_selected:
            raise SuiteOptionError(str(error)) from None
        fault = str(error)
    try:
        case_input = read_input(file.input, path.parent)
        digest_of_checks = checks_digest(checks, path.parent)
    except InputError as error:
        fault = str(error)
    prompts = case_input.prompts()
    if not (prompts[0] or fault):
        skip = skip or "its input is empty, so there is nothing to send"
    outputs = expected_paths(file.input.hints)
    graded: dict[str, Any] = {"outputs": outputs, "checks_digest": digest_of_checks}
    is_grouped = configs and path.parent.parent != configs / "cases"
    case = PaeCase(
        id=f"{NAME}/{file.case_id}",
        path=path,
        title=file.title,
        domain=_marker(path.parent.parent.name) if is_grouped else None,
        tags=tuple(map(_marker, file.tags)),
        # A case that cannot be run still needs a turn to be collected.
        turns=tuple(Prompt(prompt=prompt or file.case_id) for prompt in prompts),
        timeout=selection.openclaw.timeout_seconds * len(prompts) if selection.openclaw else None,
        judge=SixDimensions(
            criteria=criteria(file),
            instructions=selection.judge_instructions,
            target=target(file, case_input),
            **graded,
        ),
        rule=OverallRule(
            checks=checks,
            pass_mark=selection.pass_mark,
            case_input=case_input,
            hook_context=_hook_context(file, selection, agent),
            **graded,
        ),
        suite=selection.suite.replace(
            notes=(*selection.suite.notes, *_notes(path, file)),
            folder=configs,
            agent=agent,
            is_selected=is_selected,
        ),
        outputs=outputs,
        skip=skip,
        fault=fault,
        checked_paths=tuple(
            one.declarative.path for one in checks if isinstance(one.declarative, WorkspaceFile)
        ),
    )
    return [case]


@lru_cache(maxsize=8)
def _selection(configs: Path, options: SuiteOptions, _run: int) -> SuiteSelection:
    """Read once a run, each of which has its own `choices` object."""
    try:
        return SuiteSelection(configs, options)
    except InputError as error:
        raise SuiteOptionError(str(error)) from None


def _why_not_run(file: PaeCaseFile, selection: SuiteSelection) -> str | None:
    if file.runner.type == "llm_probe":
        return _LLM_PROBE
    has_hooks = any(check.python_hook for check in file.deterministic_checks)
    return _NO_HOOKS if has_hooks and not selection.allows_hooks else None


def _marker(tag: str) -> str:
    """Any text can be upstream's tag, but ours are pytest markers."""
    word = re.sub(r"[^\w.+-]+", "_", tag)
    return f"tag_{word}" if why_not_a_tag(word) else word


def _notes(path: Path, file: PaeCaseFile) -> list[str]:
    return [
        *unused_notes(path, file),
        *(
            located(path, check.line, f"{check.kind} looks at this machine, not the workspace.")
            for check in file.deterministic_checks
            if isinstance(check.declarative, HostPathCheck)
        ),
    ]


def _hook_context(
    file: PaeCaseFile, selection: SuiteSelection, agent: Agent | None
) -> dict[str, Any]:
    identity = {
        "schema_version": 1,
        "run_id": "run",
        "case_id": file.case_id,
        "suite_id": selection.cases.suite_id if selection.cases else "none",
        "run_profile_id": selection.run.run_profile_id if selection.run else "none",
        "runner_type": "openclaw",
    }
    metadata = {"case_metadata": file.metadata, "input_context": file.input.context}
    return {"identity": identity, "agent_id": agent.name if agent else "none", "metadata": metadata}


def option_defaults(options: SuiteOptions) -> Mapping[str, Any]:
    defaults: dict[str, Any] = {}
    if options.suite:
        path = chosen_file(options.suite, "suites")
        if read_file(SuiteFile, path).models:
            defaults["contestants"] = str(path)
    if options.run_profile:
        path = chosen_file(options.run_profile, "run_profiles")
        profile = read_file(RunProfile, path)
        repetitions = str(profile.execution_policy.run_repetitions)
        defaults["trials"] = Written.at(repetitions, f"{shown(path)}: run_repetitions")
        if profile.openclaw:
            defaults["driver"] = "cli"  # Upstream runs `openclaw agent --local` for each turn.
            # As a version it also holds without Docker, and yields to --openclaw-version.
            official = _OFFICIAL_IMAGE.fullmatch(image := profile.openclaw.image.strip())
            defaults |= {"version": official[1]} if official else {"image": image}
    return defaults
