"""What one version of OpenClaw makes of an agent: what loads, and what its model is offered."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError, NotRun, TransientError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.trajectory import Trajectory, behind_tool_search
from pytest_openclaw.openclaw.driver import ConfigRefused
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import DidNotStart, Instance
from pytest_openclaw.openclaw.loading import Loaded, list_hooks, list_skills
from pytest_openclaw.run.loading import report_loading
from pytest_openclaw.run.recording import prompt_sections
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import NOOP, Contestant
from pytest_openclaw.run.spec import PlannedTrial, TrialSpec


@dataclass
class Survey:
    """What an agent had on one version, after one scripted message."""

    version: str
    failure: str | None = None
    """Why OpenClaw did not start, which leaves the rest empty."""
    parts: list[Loaded] = field(default_factory=list)
    uninstalled: Mapping[str, str] = field(default_factory=dict)
    """Why a plugin could not be installed, by its entry in `plugins`."""
    tools: Mapping[str, list[str] | None] = field(default_factory=dict)
    """With their arguments, where the model is told them."""
    deferred: set[str] = field(default_factory=set)
    """The tools that are behind tool search."""
    sections: Mapping[str, str] = field(default_factory=dict)
    """A digest of each section of the system prompt."""
    shipped_skills: set[str] = field(default_factory=set)
    installed: Collection[str] = ()
    """The ids of the plugins that do not come with OpenClaw."""


def spec_on(run: Run, agent: Agent, version: str, config: Mapping[str, Any]) -> TrialSpec:
    """It gets the image, and installs the agent's plugins."""
    who = Contestant(model=NOOP, label=NOOP).on_version(version)
    planned = PlannedTrial("survey", Case(id="survey", turns=["Hello."]), who, 1, is_judged=False)
    try:
        return run.trial_spec(planned, who, agent, run.options.settings_for(who), config)
    except NotRun as reason:
        raise InputError(f"The agent cannot be run on OpenClaw {version}: {reason}.") from None


def survey(spec: TrialSpec) -> Survey:
    """It starts one gateway. A fault that may be this machine's is raised, as a TrialError."""
    found = Survey(spec.settings.version)
    if spec.plugins:
        found.installed, found.uninstalled = spec.plugins.ids, spec.plugins.failures

    async def look(instance: Instance, trajectory: Trajectory) -> None:
        found.tools = trajectory.tools
        found.deferred = set(behind_tool_search(trajectory.system_prompt))
        sections = prompt_sections(trajectory.system_prompt, instance.places)
        # What comes before the first heading is named by its own first line.
        names = ["Opening", *(name.removeprefix("{{@workspace}}/") for name in [*sections][1:])]
        found.sections = dict(zip(names, sections.values(), strict=False))
        skills, found.shipped_skills = await list_skills(instance)
        found.parts += [*skills, *await list_hooks(instance), *await _add_jobs(spec, instance)]

    try:
        loaded = wait_for(report_loading(spec, {}, look=look))
        found.parts[:0] = [one for one in loaded if one.name not in found.uninstalled]
    except (ConfigRefused, DidNotStart) as error:
        found.failure = str(error)
    return found


async def _add_jobs(spec: TrialSpec, instance: Instance) -> list[Loaded]:
    """The scheduler is given each as disabled, so that it is checked and never run."""
    assert isinstance(instance.driver, GatewayDriver)
    sandbox, now, zone, found = instance.sandbox, datetime.now(UTC), spec.schedule.zone, []
    for job in map(spec.schedule.as_run, spec.agent.jobs):
        if job.schedule.kind == "at" and not any(job.schedule.times_to_come(now, zone)):
            continue
        found.append(loaded := Loaded(kind="job", name=job.name))
        entry = job.replace(enabled=False).as_added(sandbox.workspace, f"{sandbox.root}/state", now)
        try:
            await instance.driver.call("cron.add", **entry)
        except TransientError as refusal:
            sandbox.check_alive()
            loaded.problems = [str(refusal)]
    return found
