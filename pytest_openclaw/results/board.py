"""The leaderboard, its notes and the trials behind each row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.core.record import Environment, Manifest, Record
from pytest_openclaw.core.text import counted, first_few, map_strings, one_line
from pytest_openclaw.core.trajectory import describe_stop
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.results.pooling import PooledRuns, StoredRun, without_merged_shards
from pytest_openclaw.results.reruns import Rerun, Reruns, find_reruns, second_tries
from pytest_openclaw.results.rows import (
    BoardRow,
    CaseScores,
    ContestantTrials,
    Order,
    entrants,
    make_row,
    never_ranked,
    rank,
    suite_of,
)
from pytest_openclaw.results.store import RECORD_FILE, RunFolder, Store, read_model
from pytest_openclaw.results.summary import RecordSummary, summarise

# What a reader of a board has to know in order to trust its numbers.

_REASONS_NAMED = 5


def setting(records: Sequence[RecordSummary]) -> list[str]:
    places = {_place(r.environment) for r in records if r.is_scored and r.environment}
    suites = {r.case.suite for r in records if r.case.suite}
    judges = {f"judged by {r.judge}" for r in records if r.judge}
    return [*sorted(suites), *sorted(places), *_additions(records), *sorted(judges)]


def _additions(records: Sequence[RecordSummary]) -> Iterator[str]:
    """In one phrase, since every case may have an image of its own."""
    stored = {
        name for r in records if r.is_scored and r.environment for name in r.environment.packages
    }
    files = {name for name in stored if name.startswith("dockerfile:")}
    names = sorted({name.partition(":")[2] for name in stored - files})
    parts = names if len(names) <= 5 else [counted(len(names), "package")]
    parts += [counted(len(files), "Dockerfile")] if files else []
    if parts:
        yield f"added where declared: {', '.join(parts)}"


def _place(where: Environment) -> str:
    name = f"OpenClaw {where.openclaw_version or '(version unknown)'}"
    name += " by its command line" if where.driver == "cli" else ""
    if not where.image:
        return f"{name} as a local process"
    digest = f" ({where.image_digest.rpartition('@')[2]:.19})" if where.image_digest else ""
    return f"{name} in {where.image}{digest}"


def coverage_notes(
    rivals: Sequence[ContestantTrials], cases: set[str], unfinished: set[str]
) -> Iterator[str]:
    if cases and not rivals:
        yield "Not ranked: the models were scored on different cases."
    if unfinished and rivals:
        yield f"Left out, as the run was cut short in them: {first_few(sorted(unfinished))}."
    for who in rivals:
        if missing := sorted(cases - who.cases):
            yield f"{who.contestant.label}: its score is without {first_few(missing)}."


def suspect_notes(cases: Sequence[str]) -> Iterator[str]:
    if cases:
        yield f"Suspect, as every model fails in the same way: {first_few(cases)}."


def suite_notes(manifest: Manifest, compared: set[str]) -> Iterator[str]:
    for name, suite in manifest.suites.items():
        own = {case.id for case in manifest.cases.values() if case.suite == name}
        if missing := sorted(own - compared):
            yield (
                f"{name}: not comparable with upstream's scores, since {len(missing)} of its "
                f"{len(own)} chosen cases are left out ({first_few(missing)})."
            )
        if suite.departures:
            yield f"{name}, unlike upstream's default: {'; '.join(suite.departures)}."
    if len({case.suite for case in manifest.cases.values()}) > 1:
        yield "The cases are of several suites, so in the score every case weighs alike."


def edition_notes(manifest: Manifest, edition: str | None) -> Iterator[str]:
    if not manifest.suites and (profile := manifest.choices.get("profile")):
        yield f"Profile: {profile}."
    if edition:
        yield f"Private edition {edition}: compare it only with boards of that edition."
    if count := sum(case.is_private for case in manifest.cases.values()):
        yield f"Private: {count} of {counted(len(manifest.cases), 'case')}."


def run_notes(records: Sequence[RecordSummary]) -> Iterator[str]:
    scored = [record for record in records if record.is_scored]
    live = [r.environment for r in scored if r.contestant.is_live and r.environment]
    if any(not where.confined for where in live):
        yield "Unconfined: a local agent can read this machine, the checks and the key included."
    if any(where.isolation == "reuse" for where in live):
        yield "Sandboxes were reused, so OpenClaw's tools, where on, could show earlier trials."
    if count := sum(r.judge_was_left_out for r in scored):
        yield f"No judge was named, so only the checks of {counted(count, 'scripted trial')} count."
    if count := sum(r.judge_saw_cuts for r in scored):
        yield f"The judge saw cut evidence in {counted(count, 'trial')}; their records say where."
    if count := sum(record.is_reused for record in scored):
        yield f"{counted(count, 'trial')} reused from earlier runs."
    # A test may give any reason, its prompt or the agent's words included.
    reasons = Counter(
        "private; their records say why" if r.is_private else one_line(r.why_skipped, 160)
        for r in records
        if r.why_skipped is not None
    )
    for reason, count in reasons.most_common(_REASONS_NAMED):
        yield f"{counted(count, 'trial')} skipped: {reason}"


def contestant_notes(who: ContestantTrials, *, has_rivals: bool) -> Iterator[str]:
    label, scored = who.contestant.label, who.scored
    if scored and who.apart != never_ranked(who.contestant):
        yield f"{label}: {counted(len(scored), 'trial')} listed apart: {who.apart}."
    if changed := dict.fromkeys(what for one in who.trials for what in one.changed_since_recording):
        yield one_line(
            f"{label}: its moves were recorded before these changes: {'; '.join(changed)}.", 2000
        )
    if not who.contestant.is_live:
        return
    if who.apart and not scored and has_rivals:
        yield f"{label}: not ranked, as {who.apart}."
    served = {one for record in scored for one in record.served}
    asked = {name for r in scored for name in (r.contestant.model, r.contestant.canonical_model)}
    answered = {one.model for one in served if one.model}
    if others := sorted(
        model for model in answered if not any(_same_model(model, name) for name in asked if name)
    ):
        yield f"{label}: another model than was asked for answered: {one_line(', '.join(others))}."
    if len(providers := sorted({one.provider for one in served if one.provider})) > 1:
        yield (
            f"{label}: served by a mixture of providers ({one_line(', '.join(providers))}). "
            "Pin one with routing in a contestants file."
        )
    if count := sum(record.attempts > 1 for record in scored):
        yield f"{label}: {counted(count, 'trial')} scored only at a new attempt; records say why."
    for limit, count in sorted(Counter(r.stopped for r in scored if r.stopped).items()):
        yield f"{label}: {counted(count, 'trial')} {describe_stop(limit)}."


def _same_model(one: str, other: str) -> bool:
    """An author or a date that only one of the ids gives is no difference."""
    return all(
        not (left and right) or left == right
        for left, right in zip(_id_parts(one), _id_parts(other), strict=True)
    )


def _id_parts(model: str) -> tuple[str, str, str]:
    """A model's author, name and date, without its routing variants."""
    plain = re.sub(
        r"(:(free|batch|nitro|floor|exacto|online|latest)|@main){1,9}$", "", model.lower()
    )
    author, _, name = plain.rpartition("/")
    dated = re.search(r"-(20\d\d-?\d\d-?\d\d)$", name)
    name, date = (name[: dated.start()], dated[1].replace("-", "")) if dated else (name, "")
    # More slashes make it a server's own path to the model, which names no author.
    return "" if "/" in author else author, name or plain, date


# The leaderboard, computed from records.

_COVERAGE = 0.9
"""The share of the best covered contestants' cases that it takes to be ranked."""
_CUT_SHORT = ("the budget of ", "the run was ")
"""How the reason starts for a trial that was skipped because its run ended."""
_TOO_FEW_TRIALS = "FinalScore needs three scored trials of every case"


class Board(BaseModel):
    format_version: Literal[1] = 1
    run: str
    """The latest, when there are several."""
    pooled: list[str] = []
    """All of them, when there are several."""
    started_at: datetime
    edition: str | None = None
    """The digest of the seed. Only boards of one edition can be compared."""
    is_self_check: bool
    order: Order = "score"
    setting: list[str]
    rows: list[BoardRow]
    compared: list[str] = []
    """The cases that the ranked rows' scores are over."""
    suspect: list[str] = []
    """Cases that every model fails in the same way."""
    spent: Usage
    """By these runs, the judge included."""
    spent_on_judge: Usage
    spent_before: Usage
    budget: float | None
    notes: list[str]

    @property
    def scored(self) -> int:
        return sum(row.scored for row in self.rows)


def board_with_trials(
    manifest: Manifest,
    records: Iterable[Record],
    spent: dict[str, Usage],
    order: Order | None = None,
    reruns: Reruns | None = None,
) -> tuple[Board, list[list[RecordSummary]]]:
    """With each row's trials. `spent` is by payer, and knows of trials that left no record."""
    everyone = entrants(manifest, list(summarise(records)), reruns or {})
    unfinished = _unfinished([one for one in everyone if not one.apart])
    wanted = _set_aside_poorly_covered(everyone, unfinished)
    lines = [_line(one, unfinished, manifest) for one in everyone]
    order, order_notes = _order(order, [row for row, _, _ in lines if not row.apart], manifest)
    for one, (row, _, _) in zip(everyone, lines, strict=True):
        if order == "final-score" and not row.apart and row.final_score is None:
            one.apart = row.apart = _TOO_FEW_TRIALS
    rivals = [one for one in everyone if not one.apart]
    ranked = [(row, tally) for row, tally, _ in lines if not row.apart]
    compared = {case for _, tally in ranked for case in tally.cases}
    rank([row for row, _ in ranked], [tally for _, tally in ranked], order)
    lines.sort(key=lambda line: (not line[0].rank, line[0].rank, not line[0].contestant.is_live))
    suspect = _suspect([tally for _, tally in ranked])
    everything = [trial for one in everyone for trial in one.trials]
    shown = [trial for one in rivals for trial in one.trials] or everything
    edition = next((one.case.edition for one in shown if one.is_scored), manifest.edition)
    common = compared.intersection(*(one.cases for one in rivals))
    notes = [
        *manifest.notes,
        *coverage_notes(rivals, wanted | compared, unfinished),
        *order_notes,
        *suspect_notes(suspect),
        *run_notes(everything),
        *edition_notes(manifest, edition),
        *suite_notes(manifest, common or {case for one in everyone for case in one.cases}),
        *(note for one in everyone for note in contestant_notes(one, has_rivals=bool(rivals))),
    ]
    board = Board(
        run=manifest.id,
        started_at=manifest.started_at,
        edition=edition,
        is_self_check=not any(who.is_live for who in manifest.contestants.values()),
        order=order,
        setting=setting(shown),
        rows=[row for row, _, _ in lines],
        compared=sorted(compared),
        suspect=suspect,
        spent=Usage.total(spent.values()),
        spent_on_judge=spent.get("judge", Usage()),
        spent_before=manifest.spent_before,
        budget=manifest.budget,
        notes=list(dict.fromkeys(notes)),
    )
    return board, [trials for _, _, trials in lines]


def _unfinished(rivals: Sequence[ContestantTrials]) -> set[str]:
    """The cases that were under way when a run was cut short, and that no other run scored."""
    cut = {
        (one.ran_in, one.case.id)
        for who in rivals
        for one in who.trials
        if (one.why_skipped or "").startswith(_CUT_SHORT) and one.case.id not in who.cases
    }
    scored = {(one.ran_in, one.case.id) for who in rivals for one in who.scored}
    unfinished = {case for _, case in scored} - {case for _, case in scored - cut}
    return unfinished if all(who.cases - unfinished for who in rivals) else set()


def _set_aside_poorly_covered(
    everyone: Sequence[ContestantTrials], unfinished: set[str]
) -> set[str]:
    """Returns the cases of the best covered, which a contestant with fewer cannot change."""
    rivals = [(one, one.cases - unfinished) for one in everyone if not one.apart]
    most = max((len(cases) for _, cases in rivals), default=0)
    wanted = {case for _, cases in rivals if len(cases) == most for case in cases}
    for one, cases in rivals:
        if (covered := len(cases & wanted)) < _COVERAGE * len(wanted):
            one.apart = f"scored on only {covered} of {len(wanted)} cases"
    return wanted


def _line(
    who: ContestantTrials, unfinished: set[str], manifest: Manifest
) -> tuple[BoardRow, CaseScores, list[RecordSummary]]:
    counted = [one for one in who.scored if who.apart or one.case.id not in unfinished]
    tally = CaseScores(counted, suite_of(who.trials, manifest))
    return make_row(who, tally, manifest), tally, who.trials


def _order(
    asked: Order | None, rows: Sequence[BoardRow], manifest: Manifest
) -> tuple[Order, list[str]]:
    suites = [manifest.suites.get(case.suite or "") for case in manifest.cases.values()]
    usual = "final-score" if all(suite and suite.has_final_score for suite in suites) else "score"
    if not rows or (asked or usual) == "score":
        return "score", []
    if all(row.final_score is None for row in rows):
        return "score", [f"Ranked by score: {_TOO_FEW_TRIALS}."]
    return "final-score", ["Ranked by FinalScore."]


def _suspect(tallies: Sequence[CaseScores]) -> list[str]:
    def is_suspect(case: str) -> bool:
        ways = {one.failure for tally in tallies for one in tally.cases.get(case, ())}
        return len(ways) == 1 and None not in ways and all(case in one.cases for one in tallies)

    return list(filter(is_suspect, tallies[0].cases)) if len(tallies) > 1 else []


# A board together with the trials behind each of its rows.


@dataclass(frozen=True)
class Standings:
    whole: Board
    """With private tests' parameters."""
    trials: list[list[RecordSummary]]
    pool: PooledRuns

    @cached_property
    def board(self) -> Board:
        """Fit to publish."""
        if not (names := self._public_names):
            return self.whole
        pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
        content = self.whole.model_dump(mode="json")
        return Board.model_validate(
            map_strings(content, lambda text: pattern.sub(lambda found: names[found[0]], text))
        )

    @cached_property
    def _public_names(self) -> dict[str, str]:
        """A parametrized test has its parameters, and so perhaps its prompt, in its id."""
        cases = self.pool.manifest.cases.values()
        ids = [case.id for case in cases if case.is_private and "[" in case.id]
        return {name: f"{name.partition('[')[0]}[{n}]" for n, name in enumerate(ids, start=1)}

    def public_name(self, case: str) -> str:
        return self._public_names.get(case, case)

    def rows(self) -> Iterator[tuple[BoardRow, list[RecordSummary]]]:
        return zip(self.board.rows, self.trials, strict=True)

    def record(self, trial: RecordSummary) -> Record | None:
        return read_model(self.pool.folder_of(trial) / RECORD_FILE, Record)


def standings_of(runs: list[StoredRun], order: Order | None = None) -> Standings:
    """`runs` has the latest first."""
    pool = PooledRuns(runs)
    order = order or pool.manifest.order
    board, trials = board_with_trials(
        pool.manifest, pool.records(), pool.spent(), order, pool.reruns
    )
    if len(runs) > 1:
        board.pooled = [run.manifest.id for run in reversed(runs)]
    return Standings(board, trials, pool)


def standings_after(store: Store, run: RunFolder, manifest: Manifest) -> Standings:
    """Of the run, with the standing board that it adds to or the runs that it repeats a part of."""
    own = StoredRun(run, manifest)
    if manifest.shard or manifest.experiment:
        return standings_of([own])
    if manifest.standing:
        pinned = [one for one in _others(store, own) if one.manifest.standing == manifest.standing]
        return standings_of(without_merged_shards([own, *pinned]))
    is_live = any(who.is_live for who in manifest.contestants.values())
    return standings_of(with_repeated_runs(store, own) if is_live else [own])


def with_repeated_runs(store: Store, own: StoredRun) -> list[StoredRun]:
    """The run; and if it is a rerun of a part, the runs that it repeats and their other reruns."""
    earlier = [run for run in _others(store, own) if run.manifest.id < own.manifest.id]
    runs = without_merged_shards([own, *earlier])
    reruns = find_reruns(run.manifest for run in reversed(runs))
    mine = {label: rerun for (run, label), rerun in reruns.items() if run == own.manifest.id}
    if mine and all(rerun.is_whole for rerun in mine.values()) and _is_all_new(own, runs, mine):
        selection = own.manifest.selection.model_copy(update={"is_by_result": False})
        return [StoredRun(own.folder, own.manifest.model_copy(update={"selection": selection}))]
    family = {own.manifest.id}
    ties = [{run, *rerun.repeats} for (run, label), rerun in reruns.items() if label in mine]
    while joining := [tie for tie in ties if tie & family and not tie <= family]:
        family.update(*joining)
    return [run for run in runs if run.manifest.id in family]


def _is_all_new(own: StoredRun, runs: list[StoredRun], mine: dict[str, Rerun]) -> bool:
    """Whether it has no second try, as when every case had failed and the agent was changed."""
    repeated = {own.manifest.id}.union(*(rerun.repeats for rerun in mine.values()))
    pool = PooledRuns([run for run in runs if run.manifest.id in repeated])
    trials = list(summarise(pool.records()))
    ran = sum(one.run == own.manifest.id for one in trials)
    is_second = any(one.run == own.manifest.id for one in second_tries(trials, pool.reruns))
    return ran == len(own.manifest.planned) and not is_second


def _others(store: Store, own: StoredRun) -> list[StoredRun]:
    """The latest first."""
    folders = (folder for folder in store.runs() if folder != own.folder)
    return [StoredRun(one, plan) for one in folders if (plan := one.manifest())]
