import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.secrets import MASK, Secrets, looks_secret
from pytest_openclaw.core.text import one_line, parse_json, printable, quoted, shorten, slug
from support.evidence import call, evidence, link

ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("\x1b\r\x9b\u202e\ud800"))
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
SECRET = 'sk-or/v1+5f1d"0c7be2a94e86'


@given(JSON)
def test_json_is_parsed_as_it_was_written(value):
    assert parse_json(json.dumps(value)) == value


@given(st.binary() | st.text('[]{}",:\\ud801e9-. NaInfity') | ANY_TEXT.map(json.dumps))
def test_whatever_is_parsed_can_be_stored(source):
    try:
        value = parse_json(source)
    except ValueError:
        return
    assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value


@given(ANY_TEXT)
def test_shown_text_has_nothing_that_a_terminal_acts_on(text):
    for shown in (printable(text), one_line(text), quoted(text)):
        assert not set(shown.encode().decode()) & set("\x1b\r\x9b\x07\x08\0\u202e")
    assert len(one_line(text).splitlines()) <= 1


def test_shown_text_holds_no_command_for_github():
    assert one_line("done ###[error]no") == r"done ###\x5berror]no"


def test_a_cut_keeps_both_ends_and_says_how_much_is_missing():
    assert shorten("abcdefghij", 6, " ") == "abcd [... 4 characters cut ...] ij"


def test_slugs_are_plain_and_distinct():
    names = ["a/b", "a-b", "A-b", "..", ".", "é", "è", "x" * 300, "x" * 301]
    slugs = {slug(name).lower() for name in names}
    assert len(slugs) == len(names)
    assert all(name[0].isalnum() and "/" not in name and len(name) < 70 for name in slugs)


@pytest.mark.parametrize(
    "spelled",
    [
        SECRET,
        json.dumps(SECRET),
        quote(SECRET, safe=""),
        *(base64.b64encode(f"{lead}{SECRET}\n".encode()).decode() for lead in ("", "a", "a:")),
    ],
)
def test_a_secret_is_scrubbed_in_its_usual_spellings(spelled):
    rest = Secrets([SECRET]).scrub(spelled)
    assert MASK in rest
    assert len(rest.replace(MASK, "")) <= 8


def test_no_part_of_the_evidence_keeps_a_secret():
    files = {
        f"name-{SECRET}": SECRET,
        "link": link(SECRET),
        "little": f"key {SECRET}".encode("utf-16"),
        "big": f"\ufeffkey {SECRET}".encode("utf-16-be"),
    }
    calls = [call(SECRET, result=SECRET, **{SECRET: [SECRET]})]
    left = evidence(files, seed=files, reply=SECRET, calls=calls)
    left.config["key"] = SECRET
    clean = left.without(Secrets([SECRET]))
    assert "0c7be2a94e86" not in repr(clean).replace("\\x00", "")
    assert clean.workspace["little"].text == clean.workspace["big"].text == f"key {MASK}"


def test_short_values_are_left_and_the_longest_secret_goes_first():
    secrets = Secrets(["none", "12345678", "12345678-and-more"])
    assert secrets.scrub("none 12345678-and-more") == f"none {MASK}"


def test_which_variables_look_secret():
    assert looks_secret("GH_TOKEN", "x")
    assert looks_secret("DATABASE", "postgres://me:word@db/x")
    for name in ("PGPASSWORD", "APIKEY", "AUTHORIZATION", "DB_PASS", "WIFI_KEY", "TOKEN_2"):
        assert looks_secret(name, "sunshine")
    for name in ("WEATHER_KEY", "tokenValue", "BASIC_AUTH", "SLACK_WEBHOOK"):
        assert looks_secret(name, "9c41d7e2b6a05f38")
        assert looks_secret(name, "qzjxkvbwpfmhgdty")
    for name in ("AUTHOR_NAME", "KEYWORD", "PASSENGER", "PASSPORT_COUNTRY"):
        assert not looks_secret(name, "9c41d7e2b6a05f38")
    for name in ("SORT_KEY", "AUTH_MODE", "TOKEN_TYPE", "PASSWORD_POLICY", "BYPASS"):
        for value in ("interactive", "last_modified_at", "createdAt", "oauth2", "Single Sign-on"):
            assert not looks_secret(name, value)
    assert not looks_secret("REGION", "eu-west-1")
