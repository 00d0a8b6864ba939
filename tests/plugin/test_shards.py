"""Which items a shard is dealt."""

import gc
from collections import Counter

import pytest

from pytest_openclaw.plugin.state import SPLIT
from pytest_openclaw.run.history import RunHistory

MODELS = ("--model=acme/a,acme/b", "--trials=2")


@pytest.fixture
def suite(project):
    for name in ("x/a", "x/b", "y/c", "y/d", "z/e"):
        project.case(name)
    project.write("test_plain.py", "def test_one(): pass\ndef test_two(): pass")
    project.write("test_talk.py", "def test_talk(openclaw_session): pass")
    return project


def test_shards_are_even_and_hold_every_item_once(suite):
    whole = suite.collect(*MODELS)
    shards = [suite.collect(*MODELS, f"--openclaw-shard={number}/5") for number in range(1, 6)]
    assert sorted(name for shard in shards for name in shard.ids) == sorted(whole.ids)
    assert [len(shard.plan) for shard in shards] == [6, 6, 4, 4, 4]
    assert [shard.names.count("test_one") + shard.names.count("test_two") for shard in shards] == [
        *(0, 0, 2, 0, 0)
    ]
    for shard in shards:
        assert set(Counter((one.case.id, one.number) for one in shard.plan).values()) == {2}
    assert gc.isenabled()


def test_neither_order_nor_more_models_or_trials_move_a_trial(suite):
    def dealt(*args):
        plan = suite.collect(*args, "--openclaw-shard=2/3").plan
        return {(one.case.id, one.number) for one in plan if one.number == 1}

    assert dealt("cases") == {("x/b", 1), ("z/e", 1)}
    assert dealt("cases/z", "cases/y", "cases/x", *MODELS) == {("x/b", 1), ("z/e", 1)}


@pytest.mark.parametrize(
    ("gone", "caps"), [(0, [8, 8, 4]), (10, [14, 14, 12]), (25, [20, 20, 20])], ids=str
)
def test_what_is_left_of_the_budget_is_divided_by_paid_trials(suite, gone, caps):
    runs = [suite.collect("cases", "--model=a/b,noop", f"--openclaw-shard={n}/3") for n in "123"]
    history = RunHistory(budget=20, spent_by_all_shards=gone)
    assert [run.config.stash[SPLIT].cap(history) for run in runs] == pytest.approx(caps)


def test_a_project_without_trials_is_split_too(project):
    for name in "ab":
        project.write(f"test_{name}.py", f"def test_{name}(): pass")
    assert project.collect("--openclaw-shard=2/2").names == ["test_b"]


@pytest.mark.parametrize("typed", ["0/8", "9/8", "2", "2/0", "two/8", "-1/8", "1/2/3", "1.5/2"])
def test_a_wrong_shard_is_refused(project, typed):
    run = project.collect(f"--openclaw-shard={typed}")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert f'takes I/N with I from 1 to N, such as 2/8; not "{typed}"' in run.output
