"""What is checked, and said, before anything is spent.

`make_manifest` writes down the plan and `check_plan` forecasts each trial. `announce` gives the
lines that every run starts with, and `dry_report` those of a dry run, with a range for the cost.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from typing import Literal

from pytest_openclaw.cases.case import Case, Suite
from pytest_openclaw.cases.waiting import MOST_RUNS
from pytest_openclaw.core.editions import SEED_LENGTH
from pytest_openclaw.core.errors import InputError, NotRun, OpenClawError
from pytest_openclaw.core.record import Manifest, Shard, ShardInfo, Slot, SuiteInfo
from pytest_openclaw.core.seat import DEFAULT_NAME
from pytest_openclaw.core.text import counted, first_few
from pytest_openclaw.core.usage import Usage, dollars
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.run.estimate import BASIS, cost_from_reference, is_long
from pytest_openclaw.run.history import (
    HistoryQuery,
    RunHistory,
    graded_alike,
    matching,
    stored_trials,
)
from pytest_openclaw.run.identity import grading_fingerprint, trial_fingerprint
from pytest_openclaw.run.judging import judge_fingerprint
from pytest_openclaw.run.pins import pins_for, signature
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.spec import PlannedTrial, TrialSpec, case_info, contestant_info

TrialAction = Literal["run", "reuse", "regrade", "skip"]
Range = tuple[float, float]
"""The least and the most that something may cost."""

# When a conftest.py redefines one of these, only the trial itself can tell what it needs.
_DECIDING_FIXTURES = frozenset({"openclaw_settings", "openclaw_contestant", "openclaw_agent"})

# (calls, input tokens a call, output tokens a call) for a short turn and a long one. OpenClaw's
# own prompt and tools make up about 10,000 tokens of every call.
_AGENT_TURN = ((3, 11_000, 150), (15, 18_000, 800))
# With its tools off, OpenClaw's prompt is about 9,000 characters.
_ONE_CALL = ((1, 2_500, 150), (1, 5_000, 1_500))
_LONG = ", long cases"
_PERSONA_TOKENS = 3000
_BASES = {
    "the judge": "list prices, for 2,000 to 20,000 tokens",
    "the persona": f"list prices, for up to max_answers calls of {_PERSONA_TOKENS:,} tokens",
}
_JUDGING = ((1, 2_000, 300), (1, 20_000, 1_500))
_ASSUMED = "list prices, uncached, for 3 to 15 calls a turn of 11,000 to 18,000 tokens"


@dataclass(frozen=True)
class TrialForecast:
    """What is expected to happen to a planned trial."""

    planned: PlannedTrial
    action: TrialAction
    """What --openclaw-resume would do with it."""
    reason: str = ""
    spec: TrialSpec | None = None
    judge: Endpoint | None = None


@dataclass(frozen=True)
class ShardSplit:
    """The trials of one shard, and those of the whole run that it is a part of."""

    shard: Shard
    whole: Sequence[PlannedTrial]
    own: Sequence[PlannedTrial]

    def cap(self, history: RunHistory) -> float | None:
        """What the whole run has left is divided by the number of trials that can cost money."""
        if history.budget is None:
            return None
        own, whole = len(_paid(self.own)), len(_paid(self.whole))
        share = own / whole if whole else 1 / self.shard.count
        spent = min(history.spent_by_all_shards, history.budget)
        return spent + share * (history.budget - spent)

    def describe(self, run: Run, history: RunHistory) -> ShardInfo:
        return ShardInfo(
            **dict(self.shard),
            trials=len(self.own),
            budget=history.budget,
            signature=signature(run, self.whole),
        )


def _paid(plan: Sequence[PlannedTrial]) -> list[Slot]:
    return [one.slot for one in plan if one.contestant.is_live or one.is_judged]


def wanted_by(run: Run, plan: Sequence[PlannedTrial]) -> HistoryQuery:
    """What the run needs to know of earlier ones."""
    options = run.options
    return HistoryQuery(
        slots=[one.slot for one in plan],
        paid=_paid(plan),
        may_reuse=options.run.resume or any(who.is_live for who in options.contestants),
        resumes=options.run.resume,
        regrades=run.regrades.path.name if run.regrades else None,
        budget=options.run.budget,
        is_uncapped=options.run.is_uncapped,
        shard=options.run.shard,
        edition=options.edition,
    )


def make_manifest(
    run: Run,
    plan: Sequence[PlannedTrial],
    paths: list[str],
    history: RunHistory,
    split: ShardSplit | None,
) -> Manifest:
    options, experiment = run.options, run.experiment
    whole = split.whole if split else plan
    cases = {one.case.id: one.case for one in plan}
    contestants = {one.contestant.label: one.contestant for one in plan}
    judge = run.judge_for(options.settings, is_live=any(c.is_live for c in contestants.values()))
    described = {label: contestant_info(who) for label, who in contestants.items()}
    if run.regrades and (source := run.regrades.manifest()):
        described = {label: source.contestants[label] for label in described}
    return Manifest(
        id=run.id,
        started_at=datetime.now(UTC),
        paths=paths,
        order=options.run.order,
        standing=pins_for(run, whole),
        requires_better=options.run.require_better,
        edition=options.edition,
        budget=split.cap(history) if split else history.budget,
        budget_source="default" if history.has_default_budget else "given",
        continues=history.continues,
        spent_before=Usage.total(history.spent.values()),
        spent_by_run=history.spent,
        shard=split.describe(run, history) if split else None,
        judge=judge.model_dump(mode="json", exclude_none=True) if judge else None,
        judge_is_named=bool(options.settings.judge),
        has_judge_model=options.has_judge_model,
        judge_repeats=options.settings.model_dump(exclude_unset=True).get("judge_repeats"),
        choices=options.choices.model_dump(mode="json", exclude_defaults=True),
        suites=describe_suites(run, whole),
        experiment=experiment and experiment.describe(whole, is_smoke=options.run.smoke),
        cases={n: case_info(c).model_copy(update={"variant": None}) for n, c in cases.items()},
        contestants=described,
        planned={one.test: one.slot for one in plan},
    )


def check_plan(run: Run, plan: Sequence[PlannedTrial]) -> list[TrialForecast]:
    """Forecast each trial, or raise one InputError that names every problem found."""
    problems: dict[str, None] = {}
    forecasts = []
    for planned in plan:
        spec = judge = None
        try:
            if not (run.regrades or planned.overridden & _DECIDING_FIXTURES):
                spec = run.default_spec(planned)
        except NotRun as reason:
            forecasts.append(TrialForecast(planned, "skip", str(reason)))
            continue
        except OpenClawError as problem:
            problems[str(problem)] = None
        try:
            judge = _judge(run, planned)
        except InputError as problem:
            if str(problem) not in problems:
                problems[f"The judge: {problem} --openclaw-judge chooses another."] = None
        forecasts.append(
            TrialForecast(planned, _action_on_resume(run, planned, spec), spec=spec, judge=judge)
        )
    problems |= dict.fromkeys(_uneven_skips(forecasts))
    if run.options.run.has_gate and any(one.contestant.arm for one in plan):
        problems["In an A/B test the verdict decides, so it takes no other gate."] = None
    if problems:
        raise InputError("\n".join(problems))
    return forecasts


def _uneven_skips(forecasts: Sequence[TrialForecast]) -> Iterator[str]:
    """The arms that can run would be paid for, with nothing to compare them with."""
    by_case = defaultdict(list)
    for one in forecasts:
        if one.planned.contestant.arm:
            by_case[one.planned.case.id].append(one)
    for own in by_case.values():
        skipped = [one for one in own if one.action == "skip"]
        for one in skipped if len(skipped) < len(own) else ():
            yield f"The arm {one.planned.contestant.arm} cannot run: {one.reason}."


def announce(run: Run, manifest: Manifest, forecasts: Sequence[TrialForecast]) -> list[str]:
    lines = []
    if shard := manifest.shard:
        line = f"Shard {shard} has {counted(len(forecasts), 'trial')}"
        is_paid = _paid([one.planned for one in forecasts])
        if is_paid and shard.budget is not None and manifest.budget is not None:
            line += f", and {dollars(manifest.budget)} of the budget of {dollars(shard.budget)}"
        lines.append(f"{line}.")
    if (seed := run.options.seed) and len(seed) < SEED_LENGTH:
        lines.append("Warning: a short seed can be guessed. `pytest-openclaw seed` makes one.")
    if run.experiment and manifest.experiment:
        plan = [one.planned for one in forecasts]
        lines += run.experiment.introduce(manifest.experiment, plan, is_shard=bool(shard))
    if (pins := run.options.pins) and not shard:
        lacking = sorted(pins.cases.keys() - manifest.cases.keys())
        lines += [f"Pinned, but not in this run: {first_few(lacking)}."] if lacking else []
    if run.backends.fallback:
        lines.append(f"{run.backends.fallback} The scripts run as local processes instead.")
    sources = [(one.planned.case.suite, one.spec.agent) for one in forecasts if one.spec]
    lines += dict.fromkeys(note for pair in sources for one in pair if one for note in one.notes)
    lines += filter(
        None, dict.fromkeys(one.spec.schedule.describe() for one in forecasts if one.spec)
    )
    skipped = Counter(one.reason for one in forecasts if one.action == "skip")
    lines += [f"{counted(count, 'trial')} to skip: {reason}" for reason, count in skipped.items()]
    if not run.regrades and (
        manual := [one for one in forecasts if one.planned.contestant.is_manual]
    ):
        name = "" if run.options.run.seat == DEFAULT_NAME else f" {run.options.run.seat}"
        lines.append(f"To answer for manual, run `pytest-openclaw seat{name}` in another terminal.")
        if any(one.spec and not one.spec.backend.is_confined for one in manual):
            lines.append("Warning: an unconfined agent can reach the seat, as it can your files.")
    live = [one for one in forecasts if one.planned.contestant.is_live and one.action != "skip"]
    if run.regrades or not live:
        return lines
    stored = sum(one.action in ("reuse", "regrade") for one in live)
    verb = "will be reused" if run.options.run.resume else "could be reused with --openclaw-resume"
    lines.append(f"{counted(len(live), 'live trial')} planned; {stored} stored {verb}.")
    if unknown := sum(bool(one.planned.overridden) for one in live):
        lines.append(
            f"{unknown} of them have redefined fixtures, so that is known only as they run."
        )
    if manifest.budget is None:
        lines.append("Warning: this run has no cap on spending.")
    elif manifest.continues:
        spent = manifest.spent_before.cost_label
        lines.append(f"Of the budget of {dollars(manifest.budget)}, already spent: {spent}.")
    if any(one.spec and not one.spec.backend.is_confined for one in live):
        lines.append("Warning: the agent's commands run on this machine, unconfined.")
    return lines


def _judge(run: Run, planned: PlannedTrial) -> Endpoint | None:
    settings, suite = run.options.settings, planned.case.suite
    judge = run.judge_for(settings, suite, is_live=planned.contestant.is_live)
    is_ours = not planned.overridden & {"openclaw_settings", "openclaw_judge"}
    return run.resolve(judge)[0] if judge and planned.is_judged and is_ours else None


def _action_on_resume(run: Run, planned: PlannedTrial, spec: TrialSpec | None) -> TrialAction:
    case, slot = planned.case, planned.slot
    is_wanted = planned.contestant.is_live or run.options.run.resume
    if not (spec and is_wanted) or case.is_hand_written or planned.overridden:
        return "run"
    if not any(stored_trials(run.earlier_runs, slot)):
        return "run"
    try:
        fingerprint = trial_fingerprint(spec, case.starting_workspace(spec.agent))
    except InputError:  # A missing file is an error of that case alone, once it runs.
        return "run"
    if not (stored := next(matching(run.earlier_runs, slot, fingerprint), None)):
        return "run"
    judge = run.judge_for(spec.settings, case.suite, is_live=planned.contestant.is_live)
    repeats = run.judge_repeats(spec.settings, case.suite)
    grading = grading_fingerprint(case, judge_fingerprint(case, judge, repeats))
    is_graded = graded_alike(run.earlier_runs, slot, stored.record.id, grading)
    return "reuse" if is_graded else "regrade"


def dry_report(run: Run, manifest: Manifest, forecasts: Sequence[TrialForecast]) -> Iterator[str]:
    if run.experiment and manifest.experiment:
        yield from run.experiment.outline(manifest.experiment)
    history = _stored_costs(run, forecasts)
    costs: list[Range | None] = []
    stopped: dict[str, None] = {}
    by_label: dict[str, list[Range | None]] = defaultdict(list)
    for one in forecasts:
        action = _action_in(run, one)
        yield f"{action:8}{one.planned.test}" + (f" ({one.reason})" if one.reason else "")
        parts: dict[str, Range | None] = {}
        if action == "run" and one.planned.contestant.is_live:
            name, cost = _cost_group(one), _agent_cost(one, history)
            limit = one.spec.limits.dollars if one.spec else math.inf
            if cost and cost[1] > limit:
                stopped[one.planned.case.id] = None
            parts[name] = cost and (min(cost[0], limit), min(cost[1], limit))
        if action in ("run", "regrade") and one.judge:
            repeats = run.judge_repeats(run.options.settings, one.planned.case.suite)
            parts["the judge"] = _judge_cost(one, repeats)
        if action == "run" and one.spec and one.spec.persona:
            prices, most = one.spec.persona.prices, one.spec.case.user.max_answers
            parts["the persona"] = (0, most * prices.of(_PERSONA_TOKENS, 200)) if prices else None
        for label, cost in parts.items():
            by_label[label].append(cost)
        costs += [_sum(list(parts.values()))] if parts else []
    yield ""
    assumed = _ASSUMED
    if any(_is_one_call(one.planned.case) for one in forecasts):
        assumed += ", but one call of 2,500 to 5,000 for a function-calling row"
    for label, own in by_label.items():
        basis = BASIS if label.endswith(_LONG) else _BASES.get(label, assumed)
        if label in history:
            basis = f"the cheapest and dearest of {counted(len(history[label]), 'stored trial')}"
        basis = basis if _sum(own) else "no prices are known; --openclaw-prices gives them"
        yield f"{label}: {counted(len(own), 'trial')}, {_show(_sum(own))} (basis: {basis})"
    if stopped:
        yield (
            f"A trial's own budget may stop the agent in {first_few(list(stopped))}. "
            "--openclaw-trial-budget raises it."
        )
    if manifest.experiment:
        yield _estimated_calls(run, forecasts)
    yield f"Estimated cost: {_show(_sum(costs))}. No model was called."
    known = [cost for cost in costs if cost]
    if manifest.budget is not None and len(known) == len(costs):
        left = max(manifest.budget - (manifest.spent_before.cost or 0), 0)
        fewest, most = (sum(t <= left for t in accumulate(c[end] for c in known)) for end in (1, 0))
        fitting = str(most) if fewest == most else f"{fewest} to {most}"
        yield f"{fitting} of the {counted(len(known), 'paid trial')} fit the {dollars(left)} left."


def _action_in(run: Run, forecast: TrialForecast) -> TrialAction:
    """Stored trials are used only by a resume."""
    return forecast.action if run.options.run.resume or forecast.action == "skip" else "run"


def _estimated_calls(run: Run, forecasts: Sequence[TrialForecast]) -> str:
    due = [one for one in forecasts if _action_in(run, one) == "run"]
    turns = sum(_turns(one) for one in due if one.planned.contestant.is_live)
    due += [one for one in forecasts if _action_in(run, one) == "regrade"]
    settings = run.options.settings
    judged = sum(run.judge_repeats(settings, one.planned.case.suite) for one in due if one.judge)
    fewest, most = (turns * calls for calls, _, _ in _AGENT_TURN)
    return f"Calls: about {fewest:,} to {most:,} to the model, and {judged:,} to the judge."


def _cost_group(one: TrialForecast) -> str:
    """What a short case has cost says nothing of a long one."""
    return one.planned.contestant.label + _LONG * is_long(one.planned.case)


def _stored_costs(run: Run, forecasts: Sequence[TrialForecast]) -> dict[str, list[float]]:
    """For short cases by their group, and for each long one by its group and id."""
    costs = defaultdict(list)
    for one in forecasts:
        stored = next(stored_trials(run.earlier_runs, one.planned.slot), None)
        if stored and one.spec and stored.record.contestant.model == one.spec.contestant.model:
            usage = stored.record.attempts[-1].usage
            if usage.cost is not None and usage.cost_basis in ("billed", "estimated"):
                costs[_stored_key(one)].append(usage.cost)
    return dict(costs)


def _stored_key(one: TrialForecast) -> str:
    return _cost_group(one) + f" {one.planned.case.id}" * is_long(one.planned.case)


def _agent_cost(one: TrialForecast, history: dict[str, list[float]]) -> Range | None:
    if known := history.get(_stored_key(one)):
        return min(known), max(known)
    if not (one.spec and (prices := one.spec.contestant.prices)):
        return None
    if is_long(one.planned.case):
        with suppress(InputError):  # A missing file is an error of that case alone, once it runs.
            return cost_from_reference(one.spec, prices)
    turns = _turns(one)
    shape = _ONE_CALL if _is_one_call(one.planned.case) else _AGENT_TURN
    low, high = (turns * calls * prices.of(asked, said) for calls, asked, said in shape)
    return low, high


def _turns(one: TrialForecast) -> int:
    """Its messages, and the jobs and heartbeats that are known to fall due."""
    scheduled = min(one.spec.schedule.expected_runs, MOST_RUNS) if one.spec else 0
    return (len(one.planned.case.prompts) + scheduled) or 1


def _is_one_call(case: Case) -> bool:
    return bool(case.tools and not case.tools.gives_results)


def _judge_cost(one: TrialForecast, repeats: int) -> Range | None:
    if not (one.judge and (prices := one.judge.prices)):
        return None
    low, high = (repeats * calls * prices.of(asked, said) for calls, asked, said in _JUDGING)
    return low, high * one.planned.verdicts


def _sum(costs: Sequence[Range | None]) -> Range | None:
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return None
    return sum(low for low, _ in known), sum(high for _, high in known)


def _show(cost: Range | None) -> str:
    return f"{dollars(cost[0])} to {dollars(cost[1])}" if cost else "unknown"


class SurveyedSuite(Suite):
    """A suite, with all the cases that its profile chooses."""

    profile: frozenset[str]
    """Their ids, whether or not they were collected."""


def describe_suites(run: Run, plan: Sequence[PlannedTrial]) -> dict[str, SuiteInfo]:
    """Each imported suite, with how the run departs from what it does by default."""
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
            metrics=suite.metrics,
            departures=list(dict.fromkeys(departures)),
            cases=len(planned | profile),
        )
    return described


def _selection(planned: set[str], profile: set[str]) -> Iterator[str]:
    if profile - planned:
        yield f"{len(planned & profile)} of the profile's {counted(len(profile), 'case')}"
    if others := planned - profile:
        yield f"{counted(len(others), 'case')} from outside the profile"


def _departures(run: Run, suite: Suite, plan: Sequence[PlannedTrial]) -> Iterator[str]:
    yield from (said for one in plan if one.case.suite for said in one.case.suite.departures)
    is_replay = run.options.run.replay  # Its recordings say how many trials there are.
    trials = max(one.number for one in plan) if is_replay else run.options.trials_for(suite)
    if trials != suite.trials:
        yield f"{counted(trials, 'trial')} a case, not {suite.trials}"
    if not any(one.is_judged for one in plan):
        return
    settings = run.options.settings
    judge = run.judge_for(settings, suite, is_live=any(one.contestant.is_live for one in plan))
    if judge and (own := suite.judge.get("model")) and judge.model != own:
        yield f"judged by {judge.model}, not {own}"
    if (repeats := run.judge_repeats(settings, suite)) != suite.judge_repeats:
        yield f"judged {counted(repeats, 'time')}, not {suite.judge_repeats}"
