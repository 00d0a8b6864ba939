"""How a run departs from what its imported suites do by default."""

from collections.abc import Iterator, Sequence

from pytest_openclaw.cases.suite import Suite
from pytest_openclaw.results.record import SuiteInfo
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned
from pytest_openclaw.text import counted


class SurveyedSuite(Suite):
    profile: frozenset[str]
    """The ids of all the cases that the profile chooses, whether or not they were collected."""


def describe_suites(run: Run, plan: Sequence[Planned]) -> dict[str, SuiteInfo]:
    suites = {one.case.suite.name: one.case.suite for one in plan if one.case.suite}
    described = {}
    for name, suite in suites.items():
        own = [one for one in plan if one.case.suite and one.case.suite.name == name]
        planned = {one.case.id for one in own}
        profile = set(suite.profile) if isinstance(suite, SurveyedSuite) else planned
        departures = [*_departures(run, suite, own), *_selection(planned, profile)]
        described[name] = SuiteInfo(
            domain_weights=suite.domain_weights,
            has_final_score=suite.has_final_score,
            departures=list(dict.fromkeys(departures)),
            cases=len(planned | profile),
        )
    return described


def _selection(planned: set[str], profile: set[str]) -> Iterator[str]:
    if profile - planned:
        yield f"{len(planned & profile)} of the profile's {counted(len(profile), 'case')}"
    if others := planned - profile:
        yield f"{counted(len(others), 'case')} from outside the profile"


def _departures(run: Run, suite: Suite, plan: Sequence[Planned]) -> Iterator[str]:
    yield from (said for one in plan if one.case.suite for said in one.case.suite.departures)
    is_replay = run.options.run.replay  # Its recordings say how many trials there are.
    trials = max(one.number for one in plan) if is_replay else run.options.trials_for(suite)
    if trials != suite.trials:
        yield f"{counted(trials, 'trial')} a case, not {suite.trials}"
    if not any(one.is_judged for one in plan):
        return
    settings = run.options.settings
    judge = run.judge_for(settings, suite, is_live=False)
    if judge and (own := suite.judge.get("model")) and judge.model != own:
        yield f"judged by {judge.model}, not {own}"
    if (repeats := run.judge_repeats(settings, suite)) != suite.judge_repeats:
        yield f"judged {counted(repeats, 'time')}, not {suite.judge_repeats}"
