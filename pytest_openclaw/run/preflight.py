"""What is checked, and said, before anything is spent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pytest_openclaw.errors import InputError, NotRun, OpenClawError
from pytest_openclaw.experiments.plan import describe_experiment, introduce, uneven_skips
from pytest_openclaw.relay.endpoint import Endpoint
from pytest_openclaw.relay.usage import Usage, dollars
from pytest_openclaw.results.record import Manifest, Shard, ShardInfo, Slot
from pytest_openclaw.run.history import History, Wanted
from pytest_openclaw.run.identity import grading_fingerprint, trial_fingerprint
from pytest_openclaw.run.judging import judge_fingerprint
from pytest_openclaw.run.reuse import graded_alike, matching, stored_trials
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned, Setup, case_info, contestant_info
from pytest_openclaw.run.signature import signature
from pytest_openclaw.run.standing import pins_for
from pytest_openclaw.run.suites import describe_suites
from pytest_openclaw.text import counted, first_few
from pytest_openclaw.variants.edition import SEED_LENGTH

Fate = Literal["run", "reuse", "regrade", "skip"]

# When a conftest.py redefines one of these, only the trial itself can tell what it needs.
_DECIDING_FIXTURES = frozenset({"openclaw_settings", "openclaw_contestant", "openclaw_agent"})


@dataclass(frozen=True)
class Forecast:
    planned: Planned
    fate: Fate
    """With --openclaw-resume."""
    reason: str = ""
    setup: Setup | None = None
    judge: Endpoint | None = None


@dataclass(frozen=True)
class Split:
    """A shard's place in its run."""

    shard: Shard
    whole: Sequence[Planned]
    own: Sequence[Planned]

    def cap(self, history: History) -> float | None:
        """What the whole run has left is divided by the number of trials that can cost money."""
        if history.budget is None:
            return None
        own, whole = len(_paid(self.own)), len(_paid(self.whole))
        share = own / whole if whole else 1 / self.shard.count
        gone = min(history.spent_by_all_shards, history.budget)
        return gone + share * (history.budget - gone)

    def describe(self, run: Run, history: History) -> ShardInfo:
        return ShardInfo(
            **dict(self.shard),
            trials=len(self.own),
            budget=history.budget,
            signature=signature(run, self.whole),
        )


def _paid(plan: Sequence[Planned]) -> list[Slot]:
    return [one.slot for one in plan if one.contestant.is_live or one.is_judged]


def wanted_by(run: Run, plan: Sequence[Planned]) -> Wanted:
    options = run.options
    return Wanted(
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
    run: Run, plan: Sequence[Planned], paths: list[str], history: History, split: Split | None
) -> Manifest:
    options = run.options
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
        standing=pins_for(run, split.whole if split else plan),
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
        suites=describe_suites(run, split.whole if split else plan),
        experiment=describe_experiment(split.whole if split else plan, is_smoke=options.run.smoke),
        cases={n: case_info(c).model_copy(update={"variant": None}) for n, c in cases.items()},
        contestants=described,
        planned={one.test: one.slot for one in plan},
    )


def check_plan(run: Run, plan: Sequence[Planned]) -> list[Forecast]:
    """Raise one InputError that names every problem found."""
    problems: dict[str, None] = {}
    forecasts = []
    for planned in plan:
        setup = judge = None
        try:
            if not (run.regrades or planned.overridden & _DECIDING_FIXTURES):
                setup = run.default_setup(planned)
                run.backends.foretell(setup.backend, setup.director)
        except NotRun as reason:
            forecasts.append(Forecast(planned, "skip", str(reason)))
            continue
        except OpenClawError as problem:
            problems[str(problem)] = None
        try:
            judge = _judge(run, planned)
        except InputError as problem:
            if str(problem) not in problems:
                problems[f"The judge: {problem} --openclaw-judge chooses another."] = None
        forecasts.append(Forecast(planned, _fate(run, planned, setup), setup=setup, judge=judge))
    problems |= dict.fromkeys(uneven_skips(forecasts))
    if run.options.run.has_gate and any(one.case.treatment for one in plan):
        problems["In an A/B test the verdict decides, so it takes no other gate."] = None
    if problems:
        raise InputError("\n".join(problems))
    return forecasts


def announce(run: Run, manifest: Manifest, forecasts: Sequence[Forecast]) -> list[str]:
    lines = []
    if shard := manifest.shard:
        line = f"Shard {shard} has {counted(len(forecasts), 'trial')}"
        is_paid = _paid([one.planned for one in forecasts])
        if is_paid and shard.budget is not None and manifest.budget is not None:
            line += f", and {dollars(manifest.budget)} of the budget of {dollars(shard.budget)}"
        lines.append(f"{line}.")
    if (seed := run.options.seed) and len(seed) < SEED_LENGTH:
        lines.append("Warning: a short seed can be guessed. `pytest-openclaw seed` makes one.")
    if manifest.experiment:
        plan = [one.planned for one in forecasts]
        lines += introduce(manifest.experiment, plan, is_shard=bool(shard))
    if (pins := run.options.pins) and not shard:
        lacking = sorted(pins.cases.keys() - manifest.cases.keys())
        lines += [f"Pinned, but not in this run: {first_few(lacking)}."] if lacking else []
    if run.backends.fallback:
        lines.append(f"{run.backends.fallback} The scripts run as local processes instead.")
    sources = [(one.planned.case.suite, one.setup.agent) for one in forecasts if one.setup]
    lines += dict.fromkeys(note for pair in sources for one in pair if one for note in one.notes)
    setups = [one.setup for one in forecasts if one.setup]
    lines += dict.fromkeys(n for s in setups for n in run.backends.foretell(s.backend, s.director))
    skipped = Counter(one.reason for one in forecasts if one.fate == "skip")
    lines += [f"{counted(count, 'trial')} to skip: {reason}" for reason, count in skipped.items()]
    live = [one for one in forecasts if one.planned.contestant.is_live and one.fate != "skip"]
    if run.regrades or not live:
        return lines
    stored = sum(one.fate in ("reuse", "regrade") for one in live)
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
    if any(one.setup and one.setup.backend.kind == "local" for one in live):
        lines.append("Warning: the agent's commands run on this machine, unconfined.")
    return lines


def _judge(run: Run, planned: Planned) -> Endpoint | None:
    settings, suite = run.options.settings, planned.case.suite
    judge = run.judge_for(settings, suite, is_live=planned.contestant.is_live)
    is_ours = not planned.overridden & {"openclaw_settings", "openclaw_judge"}
    return run.resolve(judge)[0] if judge and planned.is_judged and is_ours else None


def _fate(run: Run, planned: Planned, setup: Setup | None) -> Fate:
    case, slot = planned.case, planned.slot
    is_wanted = planned.contestant.is_live or run.options.run.resume
    if not (setup and is_wanted) or case.is_hand_written or planned.overridden:
        return "run"
    if not any(stored_trials(run.earlier_runs, slot)):
        return "run"
    try:
        fingerprint = trial_fingerprint(setup, case.starting_workspace(setup.agent))
    except InputError:  # A missing file is an error of that case alone, once it runs.
        return "run"
    if not (stored := next(matching(run.earlier_runs, slot, fingerprint), None)):
        return "run"
    judge = run.judge_for(setup.settings, case.suite, is_live=planned.contestant.is_live)
    repeats = run.judge_repeats(setup.settings, case.suite)
    grading = grading_fingerprint(case, judge_fingerprint(case, judge, repeats))
    is_graded = graded_alike(run.earlier_runs, slot, stored.record.id, grading)
    return "reuse" if is_graded else "regrade"
