"""What a dry run says: each trial's fate, and a range for the cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from pytest_openclaw.cases.model import Case
from pytest_openclaw.experiments.plan import outline
from pytest_openclaw.relay.usage import dollars
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.run.preflight import Forecast
from pytest_openclaw.run.reuse import stored_trials
from pytest_openclaw.run.run import Run
from pytest_openclaw.text import counted

Range = tuple[float, float]

# (calls, input tokens a call, output tokens a call) for a short turn and a long one. OpenClaw's
# own prompt and tools make up about 10,000 tokens of every call.
_AGENT_TURN = ((3, 11_000, 150), (15, 18_000, 800))
# With its tools off, OpenClaw's prompt is about 9,000 characters.
_ONE_CALL = ((1, 2_500, 150), (1, 5_000, 1_500))
_JUDGING = ((1, 2_000, 300), (1, 20_000, 1_500))
_ASSUMED = "list prices, uncached, for 3 to 15 calls a turn of 11,000 to 18,000 tokens"


def dry_report(run: Run, manifest: Manifest, forecasts: Sequence[Forecast]) -> Iterator[str]:
    if manifest.experiment:
        yield from outline(manifest.experiment)
    history = _stored_costs(run, forecasts)
    costs: list[Range | None] = []
    by_label: dict[str, list[Range | None]] = defaultdict(list)
    for one in forecasts:
        fate = one.fate if run.options.run.resume or one.fate == "skip" else "run"
        yield f"{fate:8}{one.planned.test}" + (f" ({one.reason})" if one.reason else "")
        parts: dict[str, Range | None] = {}
        if fate == "run" and one.planned.contestant.is_live:
            parts[one.planned.contestant.label] = _agent_cost(one, history)
        if fate in ("run", "regrade") and one.judge:
            repeats = run.judge_repeats(run.options.settings, one.planned.case.suite)
            parts["the judge"] = _judge_cost(one, repeats)
        for label, cost in parts.items():
            by_label[label].append(cost)
        costs += [_sum(list(parts.values()))] if parts else []
    yield ""
    assumed = _ASSUMED
    if any(_is_one_call(one.planned.case) for one in forecasts):
        assumed += ", but one call of 2,500 to 5,000 for a function-calling row"
    for label, own in by_label.items():
        basis = "list prices, for 2,000 to 20,000 tokens" if label == "the judge" else assumed
        if label in history:
            basis = f"the cheapest and dearest of {counted(len(history[label]), 'stored trial')}"
        basis = basis if _sum(own) else "no prices are known; --openclaw-prices gives them"
        yield f"{label}: {counted(len(own), 'trial')}, {_show(_sum(own))} (basis: {basis})"
    if manifest.experiment:
        yield _calls(run, forecasts)
    yield f"Estimated cost: {_show(_sum(costs))}. No model was called."
    known = [cost for cost in costs if cost]
    if manifest.budget is not None and len(known) == len(costs):
        left = max(manifest.budget - (manifest.spent_before.cost or 0), 0)
        fewest, most = (sum(t <= left for t in accumulate(c[end] for c in known)) for end in (1, 0))
        fitting = str(most) if fewest == most else f"{fewest} to {most}"
        yield f"{fitting} of the {counted(len(known), 'paid trial')} fit the {dollars(left)} left."


def _calls(run: Run, forecasts: Sequence[Forecast]) -> str:
    resumes = run.options.run.resume
    due = [one for one in forecasts if one.fate == "run" or not (resumes or one.fate == "skip")]
    turns = sum(len(one.planned.case.turns) or 1 for one in due if one.planned.contestant.is_live)
    due += [one for one in forecasts if resumes and one.fate == "regrade"]
    settings = run.options.settings
    judged = sum(run.judge_repeats(settings, one.planned.case.suite) for one in due if one.judge)
    fewest, most = (turns * calls for calls, _, _ in _AGENT_TURN)
    return f"Calls: about {fewest:,} to {most:,} to the model, and {judged:,} to the judge."


def _stored_costs(run: Run, forecasts: Sequence[Forecast]) -> dict[str, list[float]]:
    costs = defaultdict(list)
    for one in forecasts:
        stored = next(stored_trials(run.earlier_runs, one.planned.slot), None)
        if stored and one.setup and stored.record.contestant.model == one.setup.contestant.model:
            usage = stored.record.attempts[-1].usage
            if usage.cost is not None and usage.cost_basis in ("billed", "estimated"):
                costs[one.planned.contestant.label].append(usage.cost)
    return dict(costs)


def _agent_cost(one: Forecast, history: dict[str, list[float]]) -> Range | None:
    if known := history.get(one.planned.contestant.label):
        return min(known), max(known)
    if not (one.setup and (prices := one.setup.contestant.prices)):
        return None
    turns = len(one.planned.case.turns) or 1
    shape = _ONE_CALL if _is_one_call(one.planned.case) else _AGENT_TURN
    low, high = (turns * calls * prices.of(asked, said) for calls, asked, said in shape)
    return low, high


def _is_one_call(case: Case) -> bool:
    return bool(case.tools and not case.tools.gives_results)


def _judge_cost(one: Forecast, repeats: int) -> Range | None:
    if not (one.judge and (prices := one.judge.prices)):
        return None
    low, high = (repeats * calls * prices.of(asked, said) for calls, asked, said in _JUDGING)
    return low, high


def _sum(costs: Sequence[Range | None]) -> Range | None:
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return None
    return sum(low for low, _ in known), sum(high for _, high in known)


def _show(cost: Range | None) -> str:
    return f"{dollars(cost[0])} to {dollars(cost[1])}" if cost else "unknown"
