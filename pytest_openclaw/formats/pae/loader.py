"""A test.yaml as a case."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case, Prompt
from pytest_openclaw.cases.tags import why_not_a_tag
from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.choices import ChoiceError, Choices
from pytest_openclaw.formats.pae.blocks import read_file, unused_notes
from pytest_openclaw.formats.pae.campaign import NAME, Campaign
from pytest_openclaw.formats.pae.case_file import CaseFile
from pytest_openclaw.formats.pae.checks import OnHost, WorkspaceFile
from pytest_openclaw.formats.pae.judge import SixDimensions, criteria
from pytest_openclaw.formats.pae.prompts import Script, read_script
from pytest_openclaw.formats.pae.question import target
from pytest_openclaw.formats.pae.recognise import configs_folder
from pytest_openclaw.formats.pae.rule import OverallRule, checks_digest
from pytest_openclaw.formats.pae.work import expected_paths
from pytest_openclaw.inputs.document import located
from pytest_openclaw.workspace.tree import Tree

_LLM_PROBE = "it is an llm_probe case, which upstream runs without OpenClaw"
_NO_HOOKS = "it has a Python hook; --openclaw-python-hooks lets that run"


class _ImportedCase(Case):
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


def load(path: Path, choices: Choices) -> list[Case]:
    file = read_file(CaseFile, path)
    configs = configs_folder(path)
    campaign = _campaign(configs or path.parent.parent.parent, choices, id(choices))
    is_selected = not campaign.cases or campaign.cases.selects(file.case_id, file.tags)
    skip, checks = _why_not_run(file, campaign), file.deterministic_checks
    agent, script, checks_are, fault = None, Script(), "", None
    try:
        agent = None if skip else campaign.agent_for(file.case_id, file.tags)
    except InputError as error:
        if is_selected:
            raise ChoiceError(str(error)) from None
        fault = str(error)
    try:
        script = read_script(file.input, path.parent)
        checks_are = checks_digest(checks, path.parent)
    except InputError as error:
        fault = str(error)
    prompts = script.prompts()
    if not (prompts[0] or fault):
        skip = skip or "its input is empty, so there is nothing to send"
    outputs = expected_paths(file.input.hints)
    graded: dict[str, Any] = {"outputs": outputs, "checks_digest": checks_are}
    is_grouped = configs and path.parent.parent != configs / "cases"
    case = _ImportedCase(
        id=f"{NAME}/{file.case_id}",
        path=path,
        title=file.title,
        domain=_marker(path.parent.parent.name) if is_grouped else None,
        tags=tuple(map(_marker, file.tags)),
        # A case that cannot be run still needs a turn to be collected.
        turns=tuple(Prompt(prompt=prompt or file.case_id) for prompt in prompts),
        timeout=campaign.openclaw.timeout_seconds * len(prompts) if campaign.openclaw else None,
        judge=SixDimensions(
            criteria=criteria(file),
            instructions=campaign.judge_instructions,
            target=target(file, script),
            **graded,
        ),
        rule=OverallRule(
            checks=checks,
            pass_mark=campaign.pass_mark,
            script=script,
            facts=_facts(file, campaign, agent),
            **graded,
        ),
        suite=campaign.suite.replace(notes=(*campaign.suite.notes, *_notes(path, file))),
        agent=agent,
        outputs=outputs,
        ends_at_a_failed_turn=True,
        is_selected=is_selected,
        skip=skip,
        fault=fault,
        checked_paths=tuple(
            one.declarative.path for one in checks if isinstance(one.declarative, WorkspaceFile)
        ),
    )
    return [case]


@lru_cache(maxsize=8)
def _campaign(configs: Path, choices: Choices, _run: int) -> Campaign:
    """Read once a run, each of which has its own `choices` object."""
    try:
        return Campaign(configs, choices)
    except InputError as error:
        raise ChoiceError(str(error)) from None


def _why_not_run(file: CaseFile, campaign: Campaign) -> str | None:
    if file.runner.type == "llm_probe":
        return _LLM_PROBE
    has_hooks = any(check.python_hook for check in file.deterministic_checks)
    return _NO_HOOKS if has_hooks and not campaign.allows_hooks else None


def _marker(tag: str) -> str:
    """Any text can be upstream's tag, but ours are pytest markers."""
    word = re.sub(r"[^\w.+-]+", "_", tag)
    return f"tag_{word}" if why_not_a_tag(word) else word


def _notes(path: Path, file: CaseFile) -> list[str]:
    return [
        *unused_notes(path, file),
        *(
            located(path, check.line, f"{check.kind} looks at this machine, not the workspace.")
            for check in file.deterministic_checks
            if isinstance(check.declarative, OnHost)
        ),
    ]


def _facts(file: CaseFile, campaign: Campaign, agent: Agent | None) -> dict[str, Any]:
    identity = {
        "schema_version": 1,
        "run_id": "run",
        "case_id": file.case_id,
        "suite_id": campaign.cases.suite_id if campaign.cases else "none",
        "run_profile_id": campaign.run.run_profile_id if campaign.run else "none",
        "runner_type": "openclaw",
    }
    metadata = {"case_metadata": file.metadata, "input_context": file.input.context}
    return {"identity": identity, "agent_id": agent.name if agent else "none", "metadata": metadata}
