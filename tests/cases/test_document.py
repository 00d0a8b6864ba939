"""The YAML reader."""

import os
from contextlib import suppress

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import MAX_BYTES, Fields, Items, Scalar, read_document
from pytest_openclaw.core.schema import as_data
from support.collecting import refusal

TREES = st.recursive(
    st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)
PIECES = [*"-:[]{},#|>'\"\t\n\r ?%\\", "a", "&x ", "*x", "<<: ", "!", "---\n", ": ", "\n  ", "é"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("yaml") / "file.yaml"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_document(path)

    return read


@given(TREES, st.sampled_from([True, False]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_what_pyyaml_writes_is_read_back(read, tree, flow, encoding):
    text = yaml.safe_dump(tree, default_flow_style=flow)
    assert read(text.encode(encoding)) == tree
    assert read(text.replace("\n", "\r\n").encode(encoding)) == tree


@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
@example("!%ED%A0%80 x")
@example("? : x")
@example("&x [*x]")
@example(b"\xff\xfea")
def test_any_bytes_give_a_document_or_an_input_error(read, content):
    with suppress(InputError):
        assert isinstance(read(content), Scalar | Items | Fields | None)


@pytest.mark.parametrize("text", ["412.70", "no", "off", "12:30", "007", "1e3", "2026-03-01", "~"])
def test_scalars_stay_as_typed(read, text):
    assert read(f"value: {text}") == {"value": text}


def test_every_node_knows_its_line(read):
    document = read("# note\r\na: 1\r\nb:\r\n  - x\r\n  - y\r\n")
    assert [key.line for key in document] == [2, 3]
    assert [item.line for item in document["b"]] == [4, 5]


def test_own_keys_win_over_merged_ones(read):
    document = read("a: &a {x: 1, y: 1}\nb: {x: 2, <<: *a}\nc: {<<: *a, y: 3}\nd: {'<<': text}")
    assert document["b"] == {"x": "2", "y": "1"}
    assert document["c"] == {"x": "1", "y": "3"}
    assert document["d"] == {"<<": "text"}


def test_free_form_data_means_what_it_would_in_json(read):
    document = read("[1, 0.50, True, null, off, no, 12:30, '1', 007]")
    assert as_data(document) == [1, 0.5, True, None, "off", "no", "12:30", "1", "007"]
    assert as_data(document, keep_spelling=True)[:3] == [1, "0.50", True]


def _laughs():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    return "\n".join(["a0: &a0 x", *levels])


REFUSED = {
    "duplicate": ("a: 1\nb: 2\na: 3", ':3: "a" is given twice; it is also on line 1.'),
    "tab": ("a:\n\t- x", "Indent with spaces, not tabs"),
    "colon": ("a: 1\nb: Note: this", "Put quotes around text that has ': ' in it"),
    "no-break space": ("a:\xa01\nb: 2", ":1: a no-break space"),
    "fence": ("```yaml\na: 1\n```", "Remove the ``` lines"),
    "backslash": ('a: "\\d+"', "Use single quotes"),
    "open quote": ('a: 1\nb: "x\nc: 2', "from line 2"),
    "latin-1": ("a: 1\nb: café".encode("latin-1"), ":2: not UTF-8 text"),
    "control": ("a: é\nb: \x1b[2J", ":2: holds a control character"),
    "two documents": ("a: 1\n---\nb: 2", ":3: a second YAML document"),
    "python tag": ("a: !!python/name:os.getcwd x", ":1: YAML tags"),
    "glob": ("a: *txt", ":1: *txt is no anchor"),
    "placeholder": ("a: {{site}}", ":1: a key must be text"),
    "large": ("#" * (MAX_BYTES + 1), "larger than 1 MB"),
    "deep": ("[" * 42 + "]" * 42, "nested more than 40 levels"),
    "very deep": ("[" * 100_000, "nest"),
    "deep by alias": (f"a: &a {'[' * 30}{']' * 30}\nb: {'[' * 30}*a{']' * 30}", ":2: nested more"),
    "aliases": (_laughs(), ":6: more than 100,000 values"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, content, message):
    assert message in refusal(read, content)


def test_a_pipe_is_refused_without_waiting(project):
    os.mkfifo(project.path / "pipe.yaml")
    assert refusal(read_document, project.path / "pipe.yaml") == "pipe.yaml: this is not a file."
