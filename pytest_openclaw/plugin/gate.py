"""With a minimum score or a stored run to keep up with, that decides the exit code."""

from collections.abc import Container

from pytest_openclaw.plugin.ruling import Ruling
from pytest_openclaw.reporting.comparison import Side, sides_of
from pytest_openclaw.reporting.decision import Decision
from pytest_openclaw.reporting.gate import decide
from pytest_openclaw.results.identity import changes
from pytest_openclaw.results.pooling import StoredRun, find_runs
from pytest_openclaw.results.record import Manifest
from pytest_openclaw.results.standings import Standings, standings_of, with_repeated_runs
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.run.run import Run
from pytest_openclaw.text import first_few, one_line


def gatekeeper(run: Run, manifest: Manifest) -> Ruling:
    options, stored = run.options.run, None
    if folder := options.not_worse_than:
        stored = sides_of(standings_of(find_runs([folder])))

    def decision(was_interrupted: bool) -> Decision:
        def held(standings: Standings) -> Decision:
            return decide(standings, options.min_score, stored, was_interrupted=was_interrupted)

        own, *repeated = with_repeated_runs(run.store, StoredRun(run.folder, manifest))
        alone = standings_of([own])
        if not repeated:
            return held(alone)
        repeated = [_only(one, manifest.contestants) for one in repeated]
        made = held(standings_of([own, *repeated]))
        made.lines.insert(
            0,
            f"This run repeats a part of {first_few([one.manifest.id for one in repeated])}, so "
            "the gate goes by the whole, in which it only fills gaps. Run all the cases for a new "
            "result, or give a fixed part its own --openclaw-out.",
        )
        if not manifest.selection.is_by_result:
            part = held(alone)
            made.lines += ["This run's own cases must pass too:", *part.lines]
            made.fails |= part.fails
        elif changed := _changes(standings_of(repeated), alone):
            made.lines.append(f"FAILS: only what had failed was run after a change: {changed}.")
            made.fails = True
        made.title = f"OpenClaw gate: {'failed' if made.fails else 'passed'}"
        return made

    return Ruling("gate", manifest.planned, decision, is_whole=True)


def _only(run: StoredRun, labels: Container[str]) -> StoredRun:
    planned = {t: slot for t, slot in run.manifest.planned.items() if slot.contestant in labels}
    return StoredRun(run.folder, run.manifest.model_copy(update={"planned": planned}))


def _changes(earlier: Standings, own: Standings) -> str:
    def trials(side: Side) -> list[Summary]:
        return [one for of_case in side.cases.values() for one in of_case]

    before = sides_of(earlier)
    pairs = [(before[label], side) for label, side in sides_of(own).items() if label in before]
    found = (words for old, new in pairs for words in changes(trials(old), trials(new)).found)
    return one_line("; ".join(dict.fromkeys(found)), 2000)
