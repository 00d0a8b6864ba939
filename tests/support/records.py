"""Records and boards made by hand."""

import uuid
from datetime import UTC, datetime

from pytest_openclaw.core.grade import Grade
from pytest_openclaw.core.record import (
    AttemptInfo,
    CaseInfo,
    ContestantInfo,
    Environment,
    Manifest,
    Record,
    ServedBy,
    Slot,
)
from pytest_openclaw.core.trajectory import Limits
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.ledger import LedgerLine
from pytest_openclaw.results.board import board_with_trials, standings_of
from pytest_openclaw.results.pooling import StoredRun
from pytest_openclaw.results.store import Store, write_model

DOCKER = Environment(
    sandbox="docker",
    confined=True,
    image="openclaw:2026.9.6",
    image_digest="sha256:" + "ab" * 32,
    openclaw_version="2026.9.6",
    isolation="fresh",
    network=True,
    limits=Limits(seconds=300, calls=50, dollars=1),
    context_window=200_000,
    max_tokens=16_000,
    harness_version="0.1.0",
)


def billed(cost, **tokens):
    return Usage(calls=1, cost=cost, cost_basis="billed", **tokens)


def record(label, case, result, *, usage=None, seconds=10, served=(), **fields):
    """`result` is a score, a grade, "error" or "skipped". `served` are (model, provider)."""
    if isinstance(result, int | float):
        result = Grade(score=result, passed=result == 1)
    grade = result if isinstance(result, Grade) else None
    is_live = label not in ("reference", "noop")
    attempt = AttemptInfo(
        agent_seconds=seconds,
        usage=usage or (billed(0.01) if is_live else Usage(calls=1)),
        served=[ServedBy(model=model, provider=provider) for model, provider in served],
    )
    made = {
        "id": uuid.uuid4().hex,
        "run": "run",
        "test": "test",
        "case": CaseInfo(id=case),
        "contestant": ContestantInfo(label=label, model=label, is_live=is_live, agent="basic"),
        "trial": 1,
        "outcome": ("passed" if grade.passed else "failed") if grade else result,
        "grade": grade,
        "attempts": [] if result == "skipped" else [attempt],
        "environment": DOCKER,
    }
    return Record(**made | fields)


def manifest(records, **fields):
    return Manifest(
        cases={one.case.id: one.case for one in records},
        id="20261225-120000-ab12",
        started_at=datetime(2026, 12, 25, tzinfo=UTC),
        contestants={one.contestant.label: one.contestant for one in records},
        planned={
            str(number): Slot(case=one.case.id, contestant=one.contestant.label, trial=number)
            for number, one in enumerate(records)
        },
        **fields,
    )


def board(*records, order=None, **fields):
    spent = {"agent": Usage.total(one.usage for one in records)}
    return board_with_trials(manifest(records, **fields), records, spent, order)[0]


def store_run(folder, day, records, **fields):
    """Writes a run as it would be left on that day of December, counting from 0."""
    started = datetime(2026, 12, 1 + day, tzinfo=UTC)
    run = Store(folder).run(f"{started:%Y%m%d}-120000-ab12")
    planned = {f"test{number}": one.slot for number, one in enumerate(records)}
    own = {"id": run.path.name, "started_at": started, "planned": planned}
    write_model(run.manifest_file, manifest(records, **fields).model_copy(update=own))
    for one in records:
        run.save_record(one.slot, one.model_copy(update={"run": run.path.name}))
        if not one.reused_from:
            run.ledger().add(LedgerLine(usage=one.usage))
    return run


def standings(run, plan=None):
    return standings_of([StoredRun(run, plan or run.manifest())])
