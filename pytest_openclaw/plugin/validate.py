"""Loaded by `pytest-openclaw validate`: each trial also tests its case's checks."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest

from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import counted, printable
from pytest_openclaw.extensions.experiments.experiment import arm_of
from pytest_openclaw.extensions.validation.judge import most_verdicts
from pytest_openclaw.extensions.validation.trial import ValidationResult, summary, validate_trial
from pytest_openclaw.network.ledger import by_payer
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import (
    EXPERIMENT,
    OPTIONS,
    PLANNED,
    RUN,
    results_folder,
    set_options,
    trial_of,
)
from pytest_openclaw.run.settings import NOOP, REFERENCE, Contestant

SEEDS = 3
_RESULT: pytest.StashKey[ValidationResult] = pytest.StashKey()
# Whatever else the project's ini file says, no model is called.
_OPTIONS_KEPT = (
    *("trials", "agent", "sandbox", "version", "driver", "image", "memory", "isolation", "timeout"),
    *("timeout_multiplier", "max_calls", "retries", "out", "resume", "shard", "profile", "seed"),
    *("pass_mark", "python_hooks", "tool_aliases", "smoke", "dry", "ab", "against"),
)
_FOR_A_JUDGE = ("judge", "provider", "base_url", "api_key_env", "budget", "stall")
"""How the options begin that are also kept when the command line names a judge."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("openclaw").addoption("--play-cheats", action="store_true")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    given = {
        name: value
        for name, value in given_options(config).items()
        if name in _OPTIONS_KEPT or (_has_judge(config) and name.startswith(_FOR_A_JUDGE))
    }
    if not config.getoption("openclaw_out"):
        # Apart, so that the latest leaderboard stays the latest real run's.
        given["out"] = results_folder(config) / "validation"
    if not config.getoption("openclaw_trials"):
        given["trials"] = SEEDS  # The ini file's number is what a model's run can afford.
    set_options(config, {**given, "model": [REFERENCE, NOOP]})
    if len(config.stash[OPTIONS].versions) > 1:
        raise pytest.UsageError("validate takes one --openclaw-version.")
    config.pluginmanager.register(_Summary())


def _has_judge(config: pytest.Config) -> bool:
    return bool(config.getoption("openclaw_judge"))


def pytest_report_header(config: pytest.Config) -> str:
    called = "only the judge" if _has_judge(config) else "no model or judge"
    return f"openclaw: validating cases; {called} is called"


@pytest.hookimpl(wrapper=True)
def pytest_openclaw_load_cases(config: pytest.Config) -> Generator[None, Any, Any]:
    """A skill's evals take one model."""
    options = config.stash[OPTIONS]
    config.stash[OPTIONS] = replace(options, contestants=options.contestants[:1])
    try:
        return (yield)
    finally:
        config.stash[OPTIONS] = options


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    items[:] = filter(_is_wanted, items)
    config.stash[EXPERIMENT] = None  # The run compares nothing.


# After each trial has got its variant, and before the run is planned.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    for item in session.items:
        planned = item.stash[PLANNED]
        if arm := arm_of(planned.case):
            case = arm.apply(planned.case, planned.number)
            case = case.with_extension(arm.model_copy(update={"is_compared": False}))
            who = Contestant(model=(model := REFERENCE if case.moves else NOOP), label=model)
            who = who.replace(agent=planned.contestant.agent)
            planned = replace(planned, case=case, contestant=who)
        lacks_a_scorer = not (planned.case.earns_without_a_judge or _has_judge(session.config))
        if planned.case.moves and lacks_a_scorer:
            # It would be skipped for want of a judge, but its reference and guards can be tried.
            planned = replace(planned, case=planned.case.model_copy(update={"judge": None}))
        item.stash[PLANNED] = replace(planned, verdicts=most_verdicts(planned.case))
    return (yield)


def _is_wanted(item: pytest.Item) -> bool:
    if not (planned := item.stash.get(PLANNED, None)) or planned.case.is_hand_written:
        return False
    case = planned.case
    # Until its variant is made, a case may lack the keys that vary.
    written = case.template.document if case.template else {}
    entries = [written, *(entry for entry in written.get("turns") or () if isinstance(entry, dict))]
    has_reference = bool(case.moves) or any("reference" in entry for entry in entries)
    is_new = planned.number == 1 or bool(case.template)
    if arm := arm_of(case):
        return is_new and arm.arm is arm.experiment.design.arms[0]
    return is_new and planned.contestant.model == (REFERENCE if has_reference else NOOP)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    trial = trial_of(pyfuncitem)
    plays_cheats = pyfuncitem.config.getoption("play_cheats")
    found = pyfuncitem.stash[_RESULT] = validate_trial(trial, plays_cheats=plays_cheats)
    if found.has_reference and not found.reference_passed:
        return None  # The case's own test says why.
    if found.problems:
        said = "\n".join([f"{shown(trial.case.path)}:", *found.problems])
        pytest.fail(printable(said), pytrace=False)
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and _RESULT in item.stash:
        # On the report, which is all that reaches xdist's controller.
        vars(report)["openclaw_findings"] = item.stash[_RESULT].model_dump_json()
    return report


class _Summary:
    """Gathers the trials' results, also from workers, and prints them at the end."""

    def __init__(self) -> None:
        self._found: dict[str, ValidationResult | None] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._found.setdefault(report.nodeid, None)
        if sent := getattr(report, "openclaw_findings", None):
            self._found[report.nodeid] = ValidationResult.model_validate_json(sent)

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        found = [one for one in self._found.values() if one]
        if self._found:
            terminalreporter.section("OpenClaw validation")
        for line in summary(found, unchecked=len(self._found) - len(found)):
            terminalreporter.line(printable(line))
        run = terminalreporter.config.stash.get(RUN, None)
        if run and self._found and (used := by_payer(run.ledger.lines())["judge"]).calls:
            terminalreporter.line(f"The judge: {counted(used.calls, 'call')}, {used.cost_label}.")
