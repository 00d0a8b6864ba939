import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from pytest_openclaw.core.grade import CriterionScore, Verdict
from pytest_openclaw.reporting import tables as render
from pytest_openclaw.reporting.trial_view import explain_failure, trial_html
from pytest_openclaw.results.store import save_evidence
from support.evidence import Grader, call, evidence
from support.records import board, record

MARKUP = (
    '</pre></td>"><script>document.title="ran"</script><img src=x onerror="document.title=`ran`">'
)
HOSTILE = f"{MARKUP}\x1b[2J\x9b\u202e\r\n::error::| [a](b) **c** www.example.com {{{{ 7*7 }}}}"


def judged(text, score=0.2):
    criterion = CriterionScore(text="It is clear.", score=score, quote=text, reason=text)
    return Verdict(score=score, threshold=0.7, criteria=[criterion])


@pytest.fixture
def hostile_board():
    return board(
        record(HOSTILE, HOSTILE, 1, served=[(HOSTILE + "2", HOSTILE), ("m", "P")]),
        record("plain", HOSTILE, 0),
        record("plain", "y", "skipped", reason=HOSTILE),
    )


@pytest.fixture
def hostile_trial(tmp_path):
    files = {"out": HOSTILE, HOSTILE.replace("/", ""): "x"}
    left = {"reply": HOSTILE, "calls": [call(HOSTILE, result=HOSTILE, text=HOSTILE)]}
    checks = "- {file: out, equals: 5}\n- {reply: true, equals: 5}\n- tool_not_called: '*'"
    grade = Grader(tmp_path)(checks, files, verdict=judged(HOSTILE), **left)
    save_evidence(tmp_path, evidence(files, **left), [])
    return record("a", "x", grade, notes=[MARKUP])


def test_the_terminal_board():
    made = board(record("maker/model", "x", 0.5), record("reference", "x", 1, seconds=2))
    assert [re.sub(r"\s{2,}", "|", line.strip()) for line in render.as_lines(made)[1:3]] == [
        "1|maker/model|0.500|0.00-1.00|0%|1/1|0|$0.0100|$0.0100 billed|-|10.0 s",
        "-|reference (scripted)|1.000|0.03-1.00|100%|1/1|0|free|free|-|2.0 s",
    ]


def test_one_failure_lists_every_failed_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checks = """
        - {file: total, contains: 412.70}
        - {file: total, name: a total is written}
        - {file: notes, required: false}
        - tool_not_called: web_search
    """
    calls = [call("web_search", query="total")]
    grade = Grader(tmp_path)(checks, {"total": "400"}, calls=calls, verdict=judged("Done."))
    failed = record("a", "x", grade, stopped="time", notes=["A note."])
    assert explain_failure(failed, tmp_path / "case.yaml", tmp_path / "trial").splitlines() == [
        "score 0.00: 3 of 4 checks failed; the judge gave 0.20, under 0.7; "
        "stopped by the time limit",
        *("", "case.yaml:4: file total"),
        *('  expected: text containing "412.70"', '  found:    "400"'),
        *("", "case.yaml:6: file notes (optional)"),
        *("  expected: it exists", "  found:    no such file"),
        *("", "case.yaml:7: tools (a guard: the score is 0)"),
        *("  expected: no call of web_search", '  found:    web_search {"query": "total"}'),
        *("", 'judge: 0.20 for "It is clear."', "  because: Done.", '  quoting: "Done."'),
        *("", "A note.", "evidence: trial", "to read it: pytest-openclaw show trial"),
    ]


def test_hostile_text_stays_text_in_the_terminal(hostile_board, hostile_trial, tmp_path):
    failure = explain_failure(hostile_trial, tmp_path / "case.yaml", tmp_path).split("\n")
    for lines in (render.as_lines(hostile_board), failure):
        assert any("\\x1b[2J" in line for line in lines)
        assert all(line.isprintable() and not line.lstrip().startswith("::") for line in lines)


def test_hostile_text_stays_text_in_markdown(hostile_board):
    _, _, table, notes = render.as_markdown(hostile_board).split("\n\n")
    active = [re.sub(r"\\.", "", line) for line in (*table.split("\n"), *notes.splitlines())]
    assert [line.count("|") for line in active[:4]] == [len(render.table(hostile_board)[0]) + 1] * 4
    assert all(line.startswith("- ") for line in active[4:])
    assert not re.search(r"[<>\[\]*`\x1b]|www\.", "".join(active))


class Page(HTMLParser):
    """A page as Chromium holds it once its scripts have run."""

    def __init__(self, html, folder):
        super().__init__()
        self.tags, self.text = set(), ""
        if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
        (file := folder / "page.html").write_text(html, encoding="utf-8")
        options = [
            *("--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"),
            *("--disable-background-networking", "--disable-component-update"),
            *("--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder / 'profile'}"),
        ]
        command = [program, *options, file.as_uri()]
        self.feed(subprocess.run(command, capture_output=True, timeout=120).stdout.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_hostile_text_stays_text_in_chromium(hostile_board, hostile_trial, tmp_path):
    # As in pytest-html's report, which has no content security policy to fall back on.
    parts = render.as_html(hostile_board) + trial_html(hostile_trial, tmp_path)
    control = "<svg onload=\"document.body.append('scripts ' + 'work')\"></svg>"
    page = Page(f"<!doctype html><meta charset=utf-8><body>{parts}{control}", tmp_path)
    assert "scripts work" in page.text
    assert not page.tags & {"script", "img", "title", "a"}
    assert page.text.count(MARKUP) >= 10
    assert not set(page.text) & set("\x1b\x9b\u202e")
    for heading in ("Score by case", "Checks", "Judge", "Conversation", "Changes to the workspace"):
        assert heading in page.text


def test_a_trial_without_evidence_has_no_view(tmp_path):
    assert trial_html(record("a", "x", "skipped"), tmp_path) is None
