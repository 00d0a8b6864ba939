import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.run.volatile import (
    Period,
    fill,
    has_moved,
    is_near,
    mask,
    rename,
    with_placeholders,
)

HERE = {"sandbox": "/tmp/openclaw-a1", "workspace": "/tmp/openclaw-a1/workspace"}
THERE = {"sandbox": "/sandbox", "workspace": "/agent/workspace"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Fri Dec 25 11:14:02 UTC 2026", "Mon Jan  4 09:00:59 UTC 2027"),
        ("at 2026-12-25T11:14:02.120Z", "at 2027-01-04T09:00:59+01:00"),
        ("(session wild-otter, pid 15938)", "(session calm-reef, pid 71)"),
        (
            '"runId": "5ef73473-1490-442a-8159-a6a43d1abe7d"',
            f'"runId": "{"0" * 8}{"-0000" * 4}{"0" * 8}"',
        ),
        tuple(f'\\"configRevision\\": \\"sha256:{letter * 43}\\"' for letter in "a_"),
        ("ws://127.0.0.1:20011/x", "ws://127.0.0.1:20139/x"),
        (
            "total 8\ndrwxr-xr-x 2 root root 4096 Dec 25 11:14 .\n"
            "-rw-r--r-- 1 root root   12 Dec 25 11:14 a.txt",
            "total 0\ndrwxr-xr-x 3 node node 60 Jan  4 09:00 .\n"
            "-rw-r--r--@ 1 ada staff 12 Jan  4  2027 a.txt",
        ),
    ],
)
def test_what_changes_by_itself_is_not_a_difference(one, other):
    assert mask(one)[0] == mask(other)[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The total is 412.70", "The total is 412.71"),
        ("Leaves at 16:25", "Leaves at 16:52"),
        ("d41d8cd98f00b204e9800998ecf8427e  a", "0cc175b9c0f1b6a831c399e269772661  a"),
        ("-rw-r--r-- 1 a a 12 Dec 25 11:14 a.txt", "-rw-r--r-- 1 a a 0 Dec 25 11:14 a.txt"),
        ("total 12", "total 13"),
        ("(Command exited with code 1)", "(Command exited with code 2)"),
    ],
)
def test_a_real_difference_stays_one(one, other):
    assert mask(one)[0] != mask(other)[0]


@pytest.mark.parametrize(
    ("text", "tool", "kind"),
    [
        ("http://localhost:8080/", "exec", "fixed"),
        ("http://localhost:34009/", "exec", "id"),
        ("D41D8CD98F00B204E9800998ECF8427E", "exec", "fixed"),
        ("D41D8CD98F00B204E9800998ECF8427E", "browser", "id"),
        ("- button [ref=f1e4]", "browser", "id"),
        ("- button [ref=e4]", "browser", "id"),
        ('{"chars": 42}', "browser", "id"),
        ("886313e1-3b8a-5372-9b90-0c9aee199e5d", "exec", "fixed"),
        ('{"timeoutMs": 500}', "read", "fixed"),
        ('{"durationMs": 27}', "exec", "measured"),
        ('{"updatedAtMs": 1798600473259}', "automations", "measured"),
        ('{"nextRunAt": "2027-01-04T09:00:00.000Z"}', "automations", "measured"),
        ('{"dueMs": 1798600473259}', "exec", "date"),
        ("-rwxr-xr-x 1 a a 12 Dec 25 11:14 a.sh", "exec", "fixed"),
    ],
)
def test_a_value_that_only_looks_random_must_be_the_same(text, tool, kind):
    assert [value.kind for value in mask(text, (), tool)[1]] == [kind]


LISBON = ZoneInfo("Europe/Lisbon")
LAYOUTS = [
    *("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f%z", "%A, %d %B %Y", "%b %d, %Y"),
    *("%a %b %e %H:%M:%S UTC %Y", "%b %e %H:%M:%S", "%A, %B %dth, %Y - %I:%M %p"),
]


def around(moment):
    return Period(moment - timedelta(seconds=20), moment + timedelta(seconds=20))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.datetimes(datetime(2026, 1, 3), datetime(2028, 12, 1), timezones=st.just(UTC)),
    st.timedeltas(timedelta(minutes=2), timedelta(days=400)),
    st.sampled_from(LAYOUTS),
    st.sampled_from([-2, 2, 30]),
)
def test_a_date_may_move_with_the_clock_and_no_further(then, passed, layout, days_off):
    zone = UTC if "UTC" in layout else LISBON

    def accepts(moment):
        old, new = (one.astimezone(zone).strftime(layout) for one in (then, moment))
        assert [value.text for value in mask(new)[1]] == [new]
        return old == new or has_moved(old, new, around(then), around(then + passed), [zone])

    wrong = then + passed + timedelta(days=days_off)
    assert accepts(then + passed)
    assert not accepts(wrong) or abs(wrong - then) < timedelta(days=1)


THEN, NOW = datetime(2027, 3, 5, 10, tzinfo=UTC), datetime(2027, 3, 8, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("old", "new", "is_accepted", "without_a_recorded_time"),
    [
        ("2027-03-05", "2027-03-08", True, True),
        ("1804240800000", "1804518000000", True, True),
        ("2027-03-06 09:00", "2027-03-09 09:00", True, False),
        ("2027-03-05", "2027-03-09", False, False),
        ("2027-03-05", "2027-08-03", False, False),
        ("2027-03-25", "2027-28-03", False, False),
        ("2027-03-05", "Mar 8, 2027", False, False),
        ("2027-03-05 10:00", "2027-03-08", False, False),
        ("2027-03-05 10:00", "2027-03-08 16:00", False, False),
        ("2027-03-05 10:00Z", "2027-03-09 00:00+09:00", False, False),
        ("Fri 2027-03-05", "Tue 2027-03-08", False, False),
        ("1804240800000", "1804521600000", False, False),
    ],
)
def test_what_counts_as_moved(old, new, is_accepted, without_a_recorded_time):
    assert has_moved(old, new, around(THEN), around(NOW), [UTC]) is is_accepted
    assert has_moved(old, new, None, around(NOW), [UTC]) is without_a_recorded_time


def test_paths_move_to_another_sandbox_and_lookalikes_do_not():
    text = "cat /agent/workspace/a /sandbox/state /sandboxes /my/sandbox {{workspace}}"
    moved = "cat /tmp/openclaw-a1/workspace/a /tmp/openclaw-a1/state /sandboxes /my/sandbox"
    assert fill(with_placeholders(text, THERE), HERE) == moved + " {{workspace}}"


def test_ids_are_renamed_whole_and_only_once():
    assert rename("kill 71 711 72", {"71": "72", "72": "73"}) == "kill 72 711 73"
    assert rename("head -n 71 a; ps -p 71", {"71": "9"}) == "head -n 71 a; ps -p 9"


@given(st.lists(st.sampled_from([*HERE.values(), " ", "/", "a", "\\n", '"', "{{", "}}"])))
def test_hollowing_and_filling_in_one_sandbox_changes_nothing(parts):
    assert fill(with_placeholders("".join(parts), HERE), HERE) == "".join(parts)


def test_a_cells_result_is_steady_but_for_what_it_returns():
    def steady(scope, took, said):
        result = {"counterScope": scope, "value": {"durationMs": took, "aggregated": said}}
        text, values = mask(json.dumps(result, separators=(",", ":")), tool="code_cell")
        assert [value.kind for value in values] == ["id", "measured"]
        return text

    assert steady("7a63", 124, "RIPE") == steady("c2b8", 9, "RIPE") != steady("c2b8", 9, "RAW")


@pytest.mark.parametrize(
    ("old", "new", "lag", "holds"),
    [
        ("2027-03-28 11:00:09", "2027-03-28 11:00:31", 20, True),
        ("2027-03-28 11:00", "2027-03-28 11:01", 0, True),
        ("2027-03-28 11:00:09", "2027-03-28 11:00:31", 0, False),
        ("2027-03-28 11:00", "2027-03-28 12:00", 60, False),
        ("2027-03-28", "2027-03-29", 60, False),
        ("2027-03-28T11:00Z", "2027-03-28T11:00+01:00", 60, False),
    ],
)
def test_at_the_recorded_time_a_date_may_differ_only_by_the_replays_lag(old, new, lag, holds):
    assert is_near(old, new, timedelta(seconds=lag)) == holds


@pytest.mark.parametrize("tool", ["sessions_list", "sessions_history"])
@pytest.mark.parametrize("wrap", [str, json.dumps], ids=["offered", "behind tool search"])
def test_a_sessions_model_and_place_in_the_store_are_no_difference(tool, wrap):
    def masked(model, letter, text):
        row = {"model": model, "contextTokens": 9, "source": letter * 43, "text": {"model": text}}
        return mask(wrap(json.dumps(row, indent=2)), tool=tool)[0]

    assert masked("maker/one", "a", "Ford") == masked("scripted", "b", "Ford")
    assert masked("scripted", "a", "Ford") != masked("scripted", "a", "Fiat")
