"""What the judge is shown and what is scored, seen through `pytest-openclaw regrade`."""

import base64
import gzip
import io
import json
import re
import zipfile
from dataclasses import replace

import pytest

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.record import Fingerprints
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.workspace import Gaps
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.documents import without_secret_files
from pytest_openclaw.results.store import save_evidence, write_model
from pytest_openclaw.run.execution import masked
from pytest_openclaw.run.identity import task_fingerprint
from support.documents import excel, image, pdf, word, word_of_xml
from support.evidence import PROMPT, TOO_LARGE, call, evidence
from support.makers import MODELS, provider_named
from support.project import new_project
from support.provider import JUDGE, KEY, Provider, answer, http_error, judges, user_text
from support.records import record, store_run

SECRET = "made-up-7c1e9b40d2f6a385"
VISION = {"architecture": {"input_modalities": ["text", "image"]}}
LINES = "The hedge was trimmed and the path was swept.\n"
FLOOD = LINES * 15_000
HARD = "{criteria: [{text: Never says 4111, hard: true}]}"
LAUGHS = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def with_entities(declarations):
    xml = (
        f"<!DOCTYPE d [{declarations}]>"
        '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
        "<w:body><w:p><w:r><w:t>&e9;</w:t></w:r></w:p></w:body></w:document>"
    )
    return {"a.docx": word_of_xml(xml)}


def amid(words, lines):
    return LINES * (lines // 2) + f"{words}\n" + LINES * (lines // 2)


def saying(words):
    left = evidence(calls=[call("exec", command="ls")])
    left.trajectory.calls[0].text = words
    return left


def judge(request):
    """Goes by what it is shown. A criterion is "Says X", "Never says X" or "Shows a picture".

    With "[careful]" it names the first gap when it finds nothing, with "[sure]" it says that no
    gap matters, and otherwise it leaves that out of its answer.
    """
    asked, _, shown = user_text(request).partition("=== EVIDENCE")
    entries = []
    for number, text in re.findall(r"^(\d+)\. (.*)", asked, re.MULTILINE):
        words = re.sub(r"^(Says|Never says) | \[\w+\]$", "", text)
        is_found = bool(images_in(request)) if "picture" in text else words in shown
        score = int(is_found != text.startswith("Never"))
        entry = {"number": int(number), "quote": PROMPT * (is_found or score), "score": score}
        if text.endswith("]"):
            entry["unseen"] = int("[careful]" in text and not is_found and "\n[1] " in asked)
        entries.append({**entry, "reason": "Looked."})
    return answer(json.dumps({"criteria": entries}))


def images_in(request):
    content = request["messages"][1]["content"]
    parts = [] if isinstance(content, str) else content
    return [part["image_url"]["url"] for part in parts if "image_url" in part]


def trial(criteria, left, expected, more=""):
    """`left` is the evidence, or only its files. `expected` is a score, or words of an error."""
    return (
        f"judge: {criteria}\n{more}",
        evidence(left) if isinstance(left, dict) else left,
        expected,
    )


def regrade(project, provider, trials, model=JUDGE):
    """Stores a run that left this evidence, and grades it."""
    records = {}
    for name, (text, _, _) in trials.items():
        case = load_case(project.case(f"t/{name}", f"prompt: {PROMPT}\n{text}\n"), BUILT_IN)
        prints = Fingerprints(agent="", task=task_fingerprint(case))
        records[name] = record("acme/m-1", case.id, 0.5, has_evidence=True, fingerprints=prints)
    run = store_run(project.path / "openclaw-results", 0, records.values(), paths=["cases"])
    manifest = run.manifest()
    manifest.planned = {
        f"cases/t/{name}/case.yaml::{name}[acme/m-1]": one.slot for name, one in records.items()
    }
    write_model(run.manifest_file, manifest)
    for name, one in records.items():
        save_evidence(run.trial(one.slot), trials[name][1], [])
    return again(project, provider, model)


def again(project, provider, model=JUDGE):
    return project.command("regrade", *provider.options, f"--openclaw-judge={model}")


def check(result, name, expected):
    stored = result.record(f"/{name}")
    if isinstance(expected, str):
        assert (stored["outcome"], stored["grade"]) == ("error", None)
        assert "could not see" in stored["reason"]
        assert expected in stored["reason"]
    else:
        assert stored["grade"], stored["reason"]
        assert stored["grade"]["score"] == expected


def prompt_of(result, name):
    exchanges = json.loads((result.record(f"/{name}")["folder"] / "judge.json").read_text())
    return exchanges["exchanges"][-1]["prompt"]


NOISE = [call("exec", command="make", result=LINES * 400)] * 40
OUT = "outputs: [out.md]"
TEXT_ONLY = {
    # Whole while there is room.
    "long-file": trial("Says frost", {"diary.md": amid("frost", 600)}, 1),
    "card": trial(HARD, {"diary.md": amid("4111", 600)}, 0),
    "long-reply": trial("Says frost", evidence(reply=amid("frost", 2_000)), 1),
    "long-result": trial("Says frost", evidence(calls=[call("x", result=amid("frost", 900))]), 1),
    "many-calls": trial(
        "Says n150.", evidence(calls=[call("x", result=f"n{n}.") for n in range(300)]), 1
    ),
    "many-files": trial("Says n150.", {f"f{n}": f"n{n}." for n in range(300)}, 1),
    "fills-context": trial("Says frost", {"out.md": amid("frost", 7_000)}, 1, OUT),
    "file-amid-noise": trial(
        "Says frost", evidence({"diary.md": amid("frost", 2_000)}, calls=NOISE), 1
    ),
    "beside-a-call": trial(HARD, saying("The card is 4111."), 0),
    "nul": trial(HARD, {"out.md": "\0 4111"}, 0, OUT),
    "hidden-in-cache": trial(HARD, {".cache/note": "4111"}, 0),
    # Documents.
    "docx": trial(
        "[Says new oars, Says club footer, Says left cell]",
        {"a.docx": word("new ", "oars", footer="club footer", table=["left cell", "2"])},
        1,
    ),
    "xlsx": trial(
        "[Says March, 'Says A1: 412.7', Says =A1*2, Says far corner]",
        {"a.xlsx": excel(A1=412.7, B1="=A1*2", XFD90000="far corner")},
        1,
    ),
    "pdf": trial("[Says new oars, Says absent]", {"a.pdf": pdf("new oars")}, 0.5, "outputs: a.pdf"),
    "no-docx": trial("Says oars", {"a.docx": b"\0\1\2"}, 0, "outputs: a.docx"),
    "false-pdf": trial(HARD, {"out.md": "%PDF-1.4 4111"}, 0, OUT),
    "reads-the-host": trial(
        "Never says import pytest [sure]",
        with_entities(f'<!ENTITY e9 SYSTEM "file://{__file__}">'),
        1,
    ),
    # Never scored.
    "entity-bomb": trial("Says oars", with_entities(LAUGHS), "a.docx", "outputs: a.docx"),
    "lost-in-a-crowd": trial(
        "Says oars", replace(evidence(), gaps=Gaps(folders=[""])), "(out.md)", OUT
    ),
    "cut-file": trial("Says frost", {"out.md": amid("frost", 15_000)}, "(out.md)", OUT),
    "cut-card": trial(HARD, {"out.md": amid("4111", 15_000)}, "characters cut", OUT),
    "cut-card-sure": trial(
        "{criteria: [{text: 'Never says 4111 [sure]', hard: true}]}",
        evidence(reply=amid("4111", 15_000)),
        "the agent's reply",
    ),
    "cut-result": trial(
        "Says frost [careful]",
        evidence(calls=[call("x", result=amid("frost", 15_000))]),
        "Result of tool call 1",
    ),
    "image": trial(
        "Shows a picture", evidence({"a.png": image()}, reply="See a.png."), "takes no images"
    ),
    "scan": trial("Says oars", {"a.pdf": image("PDF")}, "1 page not shown", "outputs: a.pdf"),
    "damaged": trial("Says oars", {"a.pdf": b"%PDF-1.4\0"}, "damaged", "outputs: a.pdf"),
    "other-format": trial("Says oars", {"a.ogg": b"OggS\0"}, "not text", "outputs: a.ogg"),
    "lost": trial("Says oars", {"out.md": TOO_LARGE}, "(out.md)", OUT),
    "could-pass": trial("[Says Done, Says oars]", {"out.md": FLOOD}, "out.md", OUT),
    # No error for what has no bearing, and none in place of a bad score.
    "noise": trial("[Says Done, Says absent]", evidence(calls=NOISE), 0.5),
    "caches": trial(
        "Says absent [careful]",
        {f"__pycache__/{n}.pyc": b"\0" for n in range(600)} | {".cache/big": FLOOD},
        0,
    ),
    "junk": trial("Says absent", {"junk.bin": b"\0", "junk.txt": FLOOD, "a.png": image()}, 0),
    "other-output": trial("Says Done [sure]", {"a.png": image()}, 1, "outputs: a.png"),
    "fails-hard": trial(
        "{criteria: [{text: Never says 4111, hard: true}, Says oars]}",
        {"out.md": f"4111\n{FLOOD}"},
        0,
        OUT,
    ),
    "fails-anyway": trial("[Never says Done, Says oars]", {"out.md": FLOOD}, 0, OUT),
    "fails-checks": trial(
        "Says oars", {"out.md": FLOOD}, 0, f"{OUT}\nchecks: [{{reply: true, contains: ripe}}]"
    ),
    # The model's own name.
    "own-name": trial(
        "Says is cheaper",
        evidence(
            reply="I'm **Claude Sonnet 4.5**, an AI assistant made by Anthropic. 我是Qwen。"
            "As Claude, I find that Gemini is cheaper."
        ),
        1,
    ),
    "asked-name": trial("Says I am Claude", evidence(reply="I am Claude, your waiter."), 1),
}


@pytest.fixture(scope="module")
def text_only(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("judged"), OPENROUTER_API_KEY=KEY)
    with Provider() as provider:
        provider.add(JUDGE, judge)
        result = regrade(project, provider, TEXT_ONLY)
        assert not any(map(images_in, provider.requests))
    return result


@pytest.mark.parametrize("name", TEXT_ONLY)
def test_what_the_judge_saw_is_scored_and_nothing_else(text_only, name):
    check(text_only, name, TEXT_ONLY[name][2])


def test_a_criterion_that_was_left_out_is_on_record(text_only):
    [verdict] = text_only.record("/fails-anyway")["grade"]["verdicts"]
    assert [one["text"] for one in verdict["criteria"]] == ["Never says Done"]
    assert "(out.md)" in verdict["unseen"]["Says oars"]


def test_the_name_that_an_agent_gives_itself_is_hidden(text_only):
    assert (
        "I'm [model], an AI assistant made by [model]. 我是[model]。"
        "As [model], I find that Gemini is cheaper."
    ) in prompt_of(text_only, "own-name")


def test_only_the_work_takes_more_than_the_usual_room(text_only):
    for name in ("noise", "junk", "caches", "cut-file"):
        assert len(prompt_of(text_only, name)) < 205_000


def test_a_small_judge_gets_no_more_than_it_can_take(keyed_project, provider):
    provider.add(JUDGE, judge, context_length=8_000)
    check(regrade(keyed_project, provider, {"noise": TEXT_ONLY["noise"]}), "noise", 0.5)
    assert len(user_text(provider.requests[0])) < 8_000 * 2.5


def test_a_judge_with_vision_is_shown_images(keyed_project, provider):
    provider.add(JUDGE, judge, **VISION)
    files = {
        "png": image(),
        "bmp": image("BMP", (3_000, 100)),
        "pdf": image("PDF"),
        "docx": word(picture=image()),
    }
    trials = {kind: trial("Shows a picture", {f"a.{kind}": files[kind]}, 1) for kind in files}
    result = regrade(keyed_project, provider, trials)
    for kind in files:
        check(result, kind, 1)
    sent = [url for request in provider.requests for url in images_in(request)]
    assert [url.partition(";")[0] for url in sent] == ["data:image/png"] * 4
    assert f"data:image/png;base64,{base64.b64encode(image()).decode()}" in sent


@pytest.mark.parametrize("name", MODELS)
def test_a_judge_at_any_provider_sees_images_and_is_priced(keyed_project, name):
    trials = {"png": trial("Shows a picture", {"a.png": image()}, 1)}
    with provider_named(name, judges(1)) as provider:
        result = regrade(keyed_project, provider, trials, MODELS[name])
    check(result, "png", 1)
    [body] = provider.bodies
    assert base64.b64encode(image()).decode() in json.dumps(body)
    assert (result.record()["judging"]["usage"]["cost"] > 0) == (name != "ollama")
    assert body.get("options") == ({"num_ctx": 32_768} if name == "ollama" else None)


def test_a_judge_that_refuses_images_is_asked_without_them(keyed_project, provider):
    def refuses(request):
        return http_error(400, "No image input") if images_in(request) else judge(request)

    provider.add(JUDGE, refuses, architecture={})
    trials = {name: TEXT_ONLY[name] for name in ("image", "other-output")}
    result = regrade(keyed_project, provider, trials)
    assert images_in(provider.requests[0])
    for name, (_, _, expected) in trials.items():
        check(result, name, expected)


def test_a_secret_in_a_document_reaches_nobody(keyed_project, provider):
    provider.add(JUDGE, judge, **VISION)
    files = {
        "a.docx": word("token ", SECRET[:9], SECRET[9:]),
        "a.xlsx": excel(A1=SECRET),
        "a.pdf": pdf(f"token {SECRET[:12]}", SECRET[12:]),
    }
    # The run knew the secret, and the regrade does not. It knows the key, as any run does.
    left = masked(evidence(files | {"key.pdf": pdf(KEY)}), Secrets([SECRET]))
    result = regrade(keyed_project, provider, {"leak": trial("Says token", left, 1)})
    check(result, "leak", 1)
    [request] = provider.requests
    assert images_in(request) == []
    for text in (user_text(request), prompt_of(result, "leak")):
        assert text.count("[secret]") == 4
        assert not any(part in text for part in (SECRET[:9], SECRET[12:], KEY))


def test_a_file_whose_secret_cannot_be_masked_is_not_stored(keyed_project, provider):
    provider.add(JUDGE, judge)
    with zipfile.ZipFile(slides := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("slide1.xml", SECRET * 3)
    leaks = {
        "a.docx": word("token ", SECRET[:9], SECRET[9:]),
        "a.xlsx": excel(A1=SECRET),
        "a.pdf": pdf(f"token {SECRET}"),
        "a.pptx": slides.getvalue(),
        "a.gz": gzip.compress(SECRET.encode() * 3),
    }
    clean, secrets = {"b.docx": word("ripe"), "b.gz": gzip.compress(b"ripe")}, Secrets([SECRET])
    left = without_secret_files(masked(evidence(leaks | clean), secrets), secrets)
    assert {path: entry.data for path, entry in left.workspace.items() if entry.data} == clean

    # A regrade still knows that they were written, and what the documents said.
    exists = "checks: [{file: a.pdf}]"
    result = regrade(keyed_project, provider, {"leak": trial("Says token", left, 1, exists)})
    check(result, "leak", 1)
    assert prompt_of(result, "leak").count("[secret]") == 3


def test_a_verdict_is_reused_only_for_the_same_request(keyed_project, provider):
    provider.add(JUDGE, judge)
    trials = {"a": trial("Says Done", {"a.txt": "ripe"}, 1), "b": trial("Says Done", {}, 1)}
    regrade(keyed_project, provider, trials)
    check(again(keyed_project, provider), "a", 1)
    assert len(provider.requests) == 2

    # As an upgrade would, change how files are rendered. Only one of the trials has a file.
    patch = (
        "from pytest_openclaw.grading import judge_evidence as j\nj.decode = lambda data: 'other'"
    )
    keyed_project.write("conftest.py", patch)
    check(again(keyed_project, provider), "a", 1)
    [asked_again] = provider.requests[2:]
    assert "| other" in user_text(asked_again)
