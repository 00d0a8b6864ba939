import io
import os
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core import workspace as folder
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.workspace import (
    FOLDER,
    MAX_FILE_BYTES,
    Entry,
    diff,
    pack,
    parents,
    read_folder,
    resolve,
    unpack,
    write_folder,
)
from pytest_openclaw.results.store import load_evidence, save_evidence
from support.evidence import TOO_LARGE, call, evidence, link, tree

NAMES = st.sampled_from(["a", "b", "A", "-rf", " ", "é\n", "a\\b", "x" * 200, "\x1b[2J", "名"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
TARGETS = st.lists(NAMES | st.sampled_from(["..", ".", ""]), min_size=1, max_size=4).map("/".join)
ENTRIES = (
    st.builds(Entry, st.just("file"), st.binary(max_size=20), st.booleans())
    | TARGETS.filter(bool).map(link)
    | st.sampled_from([FOLDER, TOO_LARGE])
)
TREES = st.dictionaries(PATHS, ENTRIES, max_size=8).map(
    lambda made: made | {parent: FOLDER for path in made for parent in parents(path)}
)


@given(TREES)
def test_an_archive_gives_back_the_tree(made):
    assert unpack(pack(made)) == made


@given(TREES)
def test_nothing_written_or_archived_leads_outside(made):
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve() / "root"
        write_folder(root, made)
        assert list(root.parent.iterdir()) == [root]
        for path in root.rglob("*"):
            assert Path(os.path.realpath(path)).is_relative_to(root)
    with tarfile.open(fileobj=io.BytesIO(pack(made))) as archive:
        assert all(resolve(made, m.name) is not None for m in archive if m.issym())


@pytest.mark.parametrize(
    ("files", "reached"),
    [
        ({"l": link("d/f"), "d/f": ""}, "d/f"),
        ({"l": link("d/up/x"), "d/up": link("..")}, "x"),
        ({"l": link(".")}, ""),
        ({"l": link("here/.."), "here": link(".")}, None),
        ({"l": link("/x")}, None),
        ({"l": link("m"), "m": link("l")}, None),
        ({"l": link("a/../" * 800 + "x")}, None),
    ],
)
def test_links_are_followed_inside_the_tree(files, reached):
    assert resolve(tree(files), "l") == reached


def test_a_folder_gives_back_the_tree_and_loses_what_it_held(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").touch()
    (root := tmp_path / "root").mkdir()
    (root / "d").symlink_to(outside)
    made = tree({"d/run": Entry("file", b"x", True), "d/l": link("../f"), "f": "", "e": FOLDER})
    write_folder(root, made)
    assert read_folder(root) == made
    assert [path.name for path in outside.iterdir()] == ["kept"]


def test_names_that_cannot_be_written_are_passed_over(tmp_path):
    names = ["../up", str(tmp_path / "absolute"), "x" * 300, "nul\0", "good", "good/below"]
    write_folder(tmp_path / "root", dict.fromkeys(names, Entry("file")))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["good", "root"]


def _too_large(path):
    path.touch()
    os.truncate(path, MAX_FILE_BYTES + 1)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (os.mkfifo, "only files, folders and links"),
        (lambda path: path.symlink_to(path.parent.parent), "does not stay inside"),
        (_too_large, "20 MB at most"),
        (lambda path: (path / "a/b/c").mkdir(parents=True), "3 entries"),
    ],
)
def test_a_seed_past_the_limits_is_refused(tmp_path, monkeypatch, make, problem):
    monkeypatch.setattr(folder, "MAX_ENTRIES", 3)
    make(tmp_path / "odd")
    with pytest.raises(InputError, match=problem):
        read_folder(tmp_path)


def test_the_diff_shows_text_and_names_the_rest():
    before = tree({"edited": "a\nb\n", "gone": "x\n", "same": "s"})
    after = {"edited": "a\n\x1b[2J\n", "same": "s", "bin": b"\0", "l": link("/x")}
    assert diff(before, tree(after | {"long": "\n" * 3000})).splitlines() == [
        "bin: was no such file, now a file of 1 bytes",
        *("--- a/edited", "+++ b/edited", "@@ -1,2 +1,2 @@", " a", "-b", "+\\x1b[2J"),
        *("--- a/gone", "+++ /dev/null", "@@ -1 +0,0 @@", "-x"),
        "l: was no such file, now a link to /x",
        "long: was no such file, now a file of 3,000 bytes",
    ]
    assert diff({}, tree({str(n): "" for n in range(250)})).endswith("50 more changed paths\n")


def test_stored_evidence_is_read_back_the_same(tmp_path):
    files = {"out": b"\xff", "leak": link("/x"), "big": TOO_LARGE}
    left = evidence(files, seed={"given": "x"}, calls=[call("exec", n=10**4000, deep=[[[1.5]]])])
    save_evidence(tmp_path, left, ["out", "leak", "big", "missing"])
    assert load_evidence(tmp_path) == left
    assert read_folder(tmp_path / "outputs") == tree({"out": b"\xff"})


def test_outputs_are_saved_under_names_that_nothing_runs(tmp_path):
    names = ["conftest.py", "test_a.txt", "case.yaml", ".git/config", "x" * 252 + ".py", "a.md"]
    save_evidence(tmp_path, evidence(dict.fromkeys(names, "")), [])
    assert set(read_folder(tmp_path / "outputs")) == {
        *("conftest.py.saved", "test_a.txt.saved", "case.yaml.saved"),
        *("_.git", "_.git/config", "a.md"),
    }


@pytest.mark.parametrize(
    "damage",
    [
        lambda packed: b"",
        lambda packed: packed[:-20],
        lambda packed: packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:],
        lambda packed: pack({"../outside": Entry("file")}),
    ],
    ids=["empty", "cut", "checksum", "way out"],
)
def test_a_damaged_archive_is_not_graded(tmp_path, damage):
    save_evidence(tmp_path, evidence({"out": "5"}), [])
    archive = tmp_path / "workspace.tar.gz"
    archive.write_bytes(damage(archive.read_bytes()))
    assert load_evidence(tmp_path) is None
