"""How well a skill was loaded for the prompts that call for it, and only for those."""

from collections import Counter

from pydantic import BaseModel

from pytest_openclaw.experiments.pairs import Trials


class TriggerCounts(BaseModel):
    """Of trials. A ratio is None when nothing was counted under its line."""

    tp: int
    fp: int
    tn: int
    fn: int
    precision: float | None
    recall: float | None
    f1: float | None


def trigger_counts(trials: Trials) -> dict[str, TriggerCounts]:
    counts = {arm: count_triggers(trials, arm, trials.cases) for arm in trials.arms}
    return {arm: own for arm, own in counts.items() if own}


def count_triggers(trials: Trials, arm: str, cases: list[str]) -> TriggerCounts | None:
    if trials.experiment.mode != "trigger-accuracy":
        return None
    seen = Counter(
        (trials.experiment.evals[case].should_trigger, record.skill_loaded)
        for case in cases
        for record in trials.counted(arm, case)
    )
    tp, fp, tn, fn = seen[True, True], seen[False, True], seen[False, False], seen[True, False]
    if not tp + fp + tn + fn:
        return None
    return TriggerCounts(
        tp=tp,
        fp=fp,
        tn=tn,
        fn=fn,
        precision=ratio(tp, tp + fp),
        recall=ratio(tp, tp + fn),
        f1=ratio(2 * tp, 2 * tp + fp + fn),
    )


def ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
