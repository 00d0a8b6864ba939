"""Which stored runs a resume takes its trials from, and whose spending it inherits."""

from datetime import UTC, datetime

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.record import Manifest, Shard, ShardInfo, Slot
from pytest_openclaw.network.ledger import LedgerLine
from pytest_openclaw.results.store import RunFolder, Store, write_model
from pytest_openclaw.run.history import HistoryQuery, look_back
from support.records import billed


def slots(cases, trials=1):
    return [Slot(case=c, contestant="model", trial=n + 1) for c in cases for n in range(trials)]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def add_run(store, name, cases, continues="", *, spent=0, trials=1, **fields):
    planned = {f"{slot.case}::{slot.trial}": slot for slot in slots(cases, trials)}
    manifest = Manifest(
        id=name, started_at=datetime.now(UTC), planned=planned, continues=list(continues), **fields
    )
    write_model(store.run(name).manifest_file, manifest)
    store.run(name).ledger().add(LedgerLine(usage=billed(spent)))


def resume(store, cases, **fields):
    return look_back(
        store, HistoryQuery(slots=slots(cases), paid=slots(cases), resumes=True, **fields)
    )


def costs(history):
    return {name: used.cost for name, used in history.spent.items()}


def shard(number, count=2):
    return ShardInfo(number=number, count=count, trials=1, budget=20, signature={})


def test_a_rerun_of_the_failures_does_not_replace_them_but_counts_against_the_budget(store):
    for name, cases in [("1", "abc"), ("2", "abc"), ("3", "b")]:
        add_run(store, name, cases)
    history = resume(store, "abc")
    assert (history.runs, history.continues) == (["2", "1", "3"], ["3", "2"])


def test_more_trials_of_the_failures_and_later_tries_replace_no_earlier_trial(store):
    add_run(store, "1", "abc")
    for name in "23":
        add_run(store, name, "ab", trials=5)
    wanted = slots("abc", trials=5)
    assert look_back(store, HistoryQuery(slots=wanted, resumes=True)).runs == ["1", "2", "3"]


def test_resumes_of_parts_of_a_run_share_its_budget(store):
    add_run(store, "1", "xy")
    add_run(store, "2", "xy")
    add_run(store, "3", "x", continues="2")
    add_run(store, "4", "z")
    assert resume(store, "y").continues == ["3", "2"]


def test_each_earlier_run_is_read_once(store, monkeypatch):
    for name in "123":
        add_run(store, name, "ab")
    read, original = [], RunFolder.manifest
    monkeypatch.setattr(RunFolder, "manifest", lambda run: read.append(run) or original(run))
    resume(store, "ab")
    assert read == store.runs()[::-1]


def test_a_shard_answers_for_its_own_spending_and_the_whole_run_for_all(store):
    add_run(store, "1", "a", spent=3, budget=10, shard=shard(1))
    add_run(store, "2", "b", spent=4, budget=10, shard=shard(2))
    own, whole = resume(store, "ab", shard=Shard(number=2, count=2)), resume(store, "ab")
    assert (costs(own), own.spent_by_all_shards, own.budget) == ({"2": 4}, 0, 20)
    assert (costs(whole), whole.budget) == ({"1": 3, "2": 4}, 20)


@pytest.mark.parametrize("keeps_shards", [True, False])
def test_what_merged_shards_spent_counts_once(store, keeps_shards):
    if keeps_shards:
        add_run(store, "1", "a", spent=3, shard=shard(1))
        add_run(store, "2", "b", spent=4, shard=shard(2))
    parts = {"0": billed(1), "1": billed(3), "2": billed(4)}
    for name in "34":
        add_run(store, name, "ab", spent=7, budget=20, merges=["1", "2"], spent_by_run=parts)
    assert costs(resume(store, "ab")) == {"0": 1, "1": 3, "2": 4}
    assert resume(store, "a", shard=Shard(number=1, count=3)).spent_by_all_shards == 8


def test_a_shard_cannot_inherit_the_budget_of_another_split(store):
    add_run(store, "1", "ab", spent=3, shard=shard(1))
    with pytest.raises(InputError, match="Shard 1/3 would resume shard 1/2"):
        resume(store, "a", shard=Shard(number=1, count=3))
