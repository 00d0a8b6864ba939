"""Ids, order, and choosing cases as a pytest user does."""

import pytest

from support.collecting import JUDGED_CASE
from support.project import SIMPLE_CASE


@pytest.fixture
def suite(project):
    project.case("files/fruit", SIMPLE_CASE + "    tags: [core]")
    project.case("files/greet", JUDGED_CASE + "tags: [core-extra]")
    project.case("web/shop", SIMPLE_CASE + "    tags: [browser, core]")
    return project


def test_ids_and_where_they_point(suite):
    collected = suite.collect()
    assert collected.ids == [
        "cases/files/fruit/case.yaml::fruit[reference-trial1]",
        "cases/files/greet/case.yaml::greet[reference-trial1]",
        "cases/web/shop/case.yaml::shop[reference-trial1]",
    ]
    assert collected.items[0].location[:2] == ("cases/files/fruit/case.yaml", 0)


def test_order_is_trial_then_case_then_contestant(suite):
    assert suite.collect("cases/files", "--model=noop,a/b", "--trials", "2").names == [
        f"{case}[{who}-trial{number}]"
        for number in (1, 2)
        for case in ("fruit", "greet")
        for who in ("noop", "a/b")
    ]


@pytest.mark.parametrize(
    ("args", "cases"),
    [
        (["-k", "browser"], ["web/shop"]),
        (["-k", "core and not shop"], ["files/fruit", "files/greet"]),
        (["-m", "core"], ["files/fruit", "web/shop"]),
        (["-m", "core-extra or web"], ["files/greet", "web/shop"]),
        (["-m", "not judge"], ["files/fruit", "web/shop"]),
        (["-m", "files and judge"], ["files/greet"]),
        (["cases/web/shop/case.yaml"], ["web/shop"]),
        (["cases/web/shop/case.yaml::shop"], ["web/shop"]),
        (["--deselect", "cases/files"], ["web/shop"]),
    ],
    ids=str,
)
def test_selecting(suite, args, cases):
    collected = suite.collect("--strict-markers", "-W", "error", *args)
    assert (collected.code, collected.cases) == (0, cases)


def test_every_id_selects_its_own_item(project):
    project.case("mes tests/café noir")
    project.write("who.yaml", "[é <1>, é &1&, 'a/b:free']")
    args = ["--openclaw-contestants=who.yaml"]
    ids = project.collect(*args).ids
    assert len(set(ids)) == 3
    assert not set("<>&") & set("".join(ids))
    for node_id in ids:
        assert project.collect(node_id, *args).ids == [node_id]


def test_last_failed(suite):
    failed = "cases/web/shop/case.yaml::shop[noop-trial2]"
    suite.write(".pytest_cache/v/cache/lastfailed", f'{{"{failed}": true}}')
    assert suite.collect("--lf", "--model=reference,noop", "--trials=2").ids == [failed]


def test_smoke_is_the_first_selected_case_for_everyone(suite):
    suite.write("test_plain.py", "def test_plain(): pass")
    args = ["--openclaw-smoke", "--model=reference,noop", "--trials=3", "-k", "not fruit"]
    assert suite.collect(*args).names == [
        "greet[reference-trial1]",
        "greet[noop-trial1]",
        "test_plain",
    ]
