"""What runs must agree on: the shards of one run, and the runs of a standing board.

Shards and remote workers compare a `signature`. A standing board has a file of `Pins`, which fixes
its cases and settings, and every run adds the trials that the board lacks.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.variants import source_digest
from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import InputError, OpenClawError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.record import Pins
from pytest_openclaw.core.text import decode, digest, first_few
from pytest_openclaw.run.identity import (
    agent_config,
    agent_files,
    checks_fingerprint,
    release,
    task_fingerprint,
)
from pytest_openclaw.run.options import PLAIN_SETTINGS
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.spec import PlannedTrial, case_info
from pytest_openclaw.sandbox.kinds import DEFAULT

# These may differ between machines. An agent can be named by a path, so its content is compared.
_OWN_TO_AN_ENDPOINT = {"api_key_env", "prices", "catalog", "agent"}
_OWN_SETTINGS = {"stall", "retries", "judge", "start_ahead"}
_CASE_SETTINGS = {"timeout", "max_calls", "needs", "packages", "judge"}


def signature(run: Run, plan: Sequence[PlannedTrial]) -> dict[str, str]:
    """A digest of each part, by a name that fits "they differ in ...". No secret goes into it."""
    options = run.options
    cases = {(one.case.id, one.case.variant and one.number): one.case for one in plan}
    files = {str(key): _unless_broken(_case, case) for key, case in cases.items()}
    pairs = {
        (one.contestant.agent, id(one.case.suite and one.case.suite.agent)): one for one in plan
    }.values()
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
        **({"the skill or its arms": run.experiment.signature()} if run.experiment else {}),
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


def _agent_of(run: Run, planned: PlannedTrial) -> str:
    if run.regrades:  # It loads no agent.
        return ""
    agent: Agent = run.agent_for(planned.case, planned.contestant)
    plugins = [one.digest for one in run.plugins_of(agent)]
    return digest(agent.name, agent_config(agent), agent_files(agent), *plugins)


def _unless_broken(describe: Callable[..., str], *arguments: Any) -> str:
    """The checks before the run, or the trial itself, say what is wrong with it."""
    try:
        return describe(*arguments)
    except (OpenClawError, OSError):
        return "broken"


def pins_for(run: Run, plan: Sequence[PlannedTrial]) -> Pins | None:
    """Those of the file, once this run is seen to keep to them. For a new file, this run's own."""
    options = run.options
    if not (file := options.run.standing):
        return None
    if any(one.contestant.arm for one in plan):
        raise InputError("An A/B test cannot be part of a standing board.")
    own = _own_pins(run, plan)
    if not (pinned := options.pins):
        if options.run.smoke:
            raise InputError(f"{shown(file)} would pin only one case. Leave out --openclaw-smoke.")
        return own
    if problems := list(_departures(own, pinned)):
        anew = "For a new board, delete the file: stored trials that still fit will be reused."
        raise InputError("\n".join([*(located(file, None, one) for one in problems), anew]))
    return pinned


def _own_pins(run: Run, plan: Sequence[PlannedTrial]) -> Pins:
    """What each case or the image decides stays unset: pinned, it would change later runs."""
    options, settings = run.options, run.options.settings
    chosen: dict[str, Any] = {
        **settings.model_dump(include=PLAIN_SETTINGS | {"isolation"}),
        "sandbox": settings.sandbox or DEFAULT.kind,
        "trials": max((options.trials_for(one.case.suite) for one in plan), default=1),
        **settings.model_dump(include={"judge_repeats", "memory"}, exclude_unset=True),
        **options.choices.model_dump(include={"profile", "pass_mark"}),
    }
    if settings.image and "version" not in settings.model_fields_set:
        del chosen["version"]
    judge = options.default_judge
    if judged := [one.case for one in plan if one.is_judged]:
        stays_unset = options.pins or any(case.suite and case.suite.judge for case in judged)
        chosen["judge"] = judge.model if options.has_judge_model or not stays_unset else None
        chosen |= {"judge_base_url": judge.base_url, "judge_api_key_env": judge.api_key_env}
        # Two providers that speak the same protocol send a judge the same request.
        chosen["judge_provider"] = None if judge.protocol == "chat" else judge.provider
    return Pins(
        options={name: _as_typed(value) for name, value in chosen.items() if value is not None},
        judge=judge.model_dump(include={"params", "routing"}, exclude_defaults=True)
        if judged
        else {},
        edition=options.edition,
        cases={one.case.id: _digest(one.case) for one in plan if one.number == 1},
    )


def _as_typed(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _digest(case: Case) -> str:
    if case.is_hand_written:
        return digest(decode(case.path.read_bytes()))[:16]
    rest = case.model_dump(mode="json", include={"timeout", "max_calls", "judge", "outputs"})
    if case.edition and case.variant:
        # The file is shared. Unsalted, a variant could be found by trying all of its values.
        rest["variant"] = case.variant.name
    return digest(task_fingerprint(case), checks_fingerprint(case), rest)[:16]


def _departures(own: Pins, pinned: Pins) -> Iterator[str]:
    for name, value in own.options.items():
        # Where a key is kept is each machine's own affair.
        if value != pinned.options.get(name) and name != "judge_api_key_env":
            option = f"--openclaw-{name.replace('_', '-')}"
            yield f"it pins {option} to {pinned.options.get(name, 'the default')}, not {value}."
    if "judge_base_url" in own.options and own.judge != pinned.judge:
        yield "it pins other params or routing for the judge."
    if own.edition != pinned.edition:
        yield f"it pins {describe_edition(pinned.edition)}. {how_to_choose(pinned.edition)}"
    elif changed := _changed(own.cases, pinned.cases):
        yield f"these cases have changed since they were pinned: {first_few(changed)}."


def _changed(own: Mapping[str, str], pinned: Mapping[str, str]) -> list[str]:
    return [case for case, value in own.items() if pinned.get(case, value) != value]
