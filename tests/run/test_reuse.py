"""Which stored runs a resume takes its trials from, and whose spending it inherits."""

from datetime import UTC, datetime

import pytest

from pytest_openclaw.results.record import Manifest, Slot
from pytest_openclaw.results.store import Store, write_model
from pytest_openclaw.run.reuse import by_likeness, continued_runs


def slots(cases):
    return [Slot(case=case, contestant="model", trial=1) for case in cases]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def add_run(store, name, cases, continues=""):
    planned = {slot.case: slot for slot in slots(cases)}
    manifest = Manifest(
        id=name, started_at=datetime.now(UTC), planned=planned, continues=list(continues)
    )
    write_model(store.run(name).manifest_file, manifest)


def test_a_rerun_of_the_failures_does_not_replace_them(store):
    for name, cases in [("1", "abc"), ("2", "abc"), ("3", "b")]:
        add_run(store, name, cases)
    assert [run.path.name for run in by_likeness(store.runs(), slots("abc"))] == ["2", "1", "3"]


def test_resumes_of_parts_of_a_run_share_its_budget(store):
    add_run(store, "1", "xy")
    add_run(store, "2", "xy")
    add_run(store, "3", "x", continues="2")
    add_run(store, "4", "z")
    assert [manifest.id for manifest in continued_runs(store.runs(), slots("y"))] == ["3", "2"]


def test_a_later_rerun_of_a_part_counts_against_the_budget(store):
    for name, cases in [("1", "abc"), ("2", "abc"), ("3", "b")]:
        add_run(store, name, cases)
    runs = by_likeness(store.runs(), slots("abc"))
    assert [manifest.id for manifest in continued_runs(runs, slots("abc"))] == ["3", "2"]
