"""What two machines must agree on for their trials to belong on one board."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import OpenClawError
from pytest_openclaw.experiments.plan import experiment_signature
from pytest_openclaw.run.identity import (
    agent_config,
    agent_files,
    checks_fingerprint,
    release,
    task_fingerprint,
)
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned, case_info
from pytest_openclaw.text import decode, digest
from pytest_openclaw.variants.make import source_digest

# These may differ between machines. An agent can be named by a path, so its content is compared.
_OWN_TO_AN_ENDPOINT = {"api_key_env", "prices", "catalog", "agent"}
_OWN_SETTINGS = {"memory", "stall", "retries", "judge", "start_ahead"}
_CASE_SETTINGS = {"timeout", "max_calls", "needs", "packages", "judge"}


def signature(run: Run, plan: Sequence[Planned]) -> dict[str, str]:
    """A digest of each part, by a name that fits "they differ in ...". No secret goes into it."""
    options = run.options
    cases = {(one.case.id, one.case.variant and one.number): one.case for one in plan}
    files = {str(key): _unless_broken(_case, case) for key, case in cases.items()}
    pairs = {(one.contestant.agent, id(one.case.agent)): one for one in plan}.values()
    agents = {_unless_broken(_agent_of, run, one) for one in pairs}
    contestants = {
        who.label: who.model_dump(mode="json", exclude=_OWN_TO_AN_ENDPOINT)
        for who in options.contestants
    }
    is_live = any(who.is_live for who in options.contestants)
    judge = run.judge_for(options.settings, is_live=is_live)
    return {
        "the selected trials": digest(
            sorted((p.case.id, p.contestant.label, p.number) for p in plan)
        ),
        **({"the seed": options.edition} if options.edition else {}),
        "the cases' files": digest(files),
        **experiment_signature(plan),
        "the contestants": digest(contestants),
        "the agents": digest(sorted(agents)),
        "the judge": digest(judge and judge.model_dump(mode="json", exclude=_OWN_TO_AN_ENDPOINT)),
        "the sandbox or limits": digest(
            options.settings.model_dump(mode="json", exclude=_OWN_SETTINGS)
        ),
        "the version of pytest-openclaw": release(),
    }


def differences(one: Mapping[str, str], other: Mapping[str, str]) -> str:
    """Empty when there are none."""
    return " and ".join(part for part in {**one, **other} if one.get(part) != other.get(part))


def _case(case: Case) -> str:
    if case.is_hand_written:
        return digest(decode(case.path.read_bytes()))
    return digest(
        task_fingerprint(case),
        checks_fingerprint(case),
        case_info(case).model_dump(mode="json", exclude={"edition"}),
        case.template and source_digest(case),
        case.model_dump(mode="json", include=_CASE_SETTINGS),
    )


def _agent_of(run: Run, planned: Planned) -> str:
    if run.regrades:  # It loads no agent.
        return ""
    agent: Agent = run.agent_for(planned.case, planned.contestant)
    return digest(agent.name, agent_config(agent), agent_files(agent))


def _unless_broken(describe: Callable[..., str], *arguments: Any) -> str:
    """The checks before the run, or the trial itself, say what is wrong with it."""
    try:
        return describe(*arguments)
    except (OpenClawError, OSError):
        return "broken"
