"""A standing board: a file pins its cases and settings, and every run adds what it lacks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.results.record import Pins
from pytest_openclaw.run.identity import checks_fingerprint, task_fingerprint
from pytest_openclaw.run.pins_file import PLAIN_SETTINGS
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned
from pytest_openclaw.text import decode, digest, first_few
from pytest_openclaw.variants.edition import describe_edition, how_to_choose


def pins_for(run: Run, plan: Sequence[Planned]) -> Pins | None:
    """Those of the file, once this run is seen to keep to them. For a new file, this run's own."""
    options = run.options
    if not (file := options.run.standing):
        return None
    if any(one.case.treatment for one in plan):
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


def _own_pins(run: Run, plan: Sequence[Planned]) -> Pins:
    """What each case or the image decides stays unset: pinned, it would change later runs."""
    options, settings = run.options, run.options.settings
    chosen: dict[str, Any] = {
        **settings.model_dump(include=PLAIN_SETTINGS | {"isolation"}),
        "sandbox": settings.sandbox or "docker",
        "trials": max((options.trials_for(one.case.suite) for one in plan), default=1),
        **settings.model_dump(include={"judge_repeats"}, exclude_unset=True),
        **options.choices.model_dump(include={"profile", "pass_mark"}),
    }
    if settings.image and "version" not in settings.model_fields_set:
        del chosen["version"]
    judge = options.default_judge
    if judged := [one.case for one in plan if one.is_judged]:
        stays_unset = options.pins or any(case.suite and case.suite.judge for case in judged)
        chosen["judge"] = judge.model if options.has_judge_model or not stays_unset else None
        chosen |= {"judge_base_url": judge.base_url, "judge_api_key_env": judge.api_key_env}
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
