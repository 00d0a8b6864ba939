"""History, attachments, compaction and a restart on real OpenClaw: recorded, and replayed."""

import json
import re
from base64 import b64encode

import pytest

from support.documents import image
from support.project import new_project
from support.provider import KEY, Provider, answer, shell, use, user_text

pytestmark = pytest.mark.real

MODEL = "acme/model"
IN_ORDER = ("cases/filed", "hand", "cases/restarted")  # A restarted gateway is not used again.
SUMMARY = """## Decisions
The summary says: the code word is quince.
## Open TODOs
None.
## Constraints/Rules
None.
## Pending user asks
None.
## Exact identifiers
None."""
HISTORY = """
    history:
      - {role: user, content: My cat is called Biscuit.}
      - {role: assistant, content: I will remember Biscuit.}
"""
FILED = f"""{HISTORY}
    turns:
      - prompt: File <these>.
        attach: [photo.png, note.txt]
        checks: [{{file: filed.txt, contains: boiler}}]
      - change: {{files: {{filed.txt: Replaced.}}}}
      - prompt: Read <it>.
        checks: [{{tool_called: read, result: {{contains: Replaced}}}}]
      - compact: true
      - Go <on>.
"""
RESTARTED = f"""{HISTORY}
    turns:
      - Name the <gateway>.
      - restart: true
      - prompt: Name the <gateway> again.
        checks: [{{command: "test $(sort -u started.txt | wc -l) = 2"}}]
"""
HAND_WRITTEN = """
    import pytest

    EARLIER = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]

    @pytest.mark.openclaw(history=EARLIER)
    def test_steps(openclaw_session, openclaw_workspace):
        openclaw_session.send("File <these>.", attach=["note.txt"])
        assert "boiler" in (openclaw_workspace / "filed.txt").read_text()
        openclaw_session.change(files={"filed.txt": "Replaced."})
        openclaw_session.compact()
        assert openclaw_session.send("Read <it>.").tool_calls[0].result == "Replaced."
"""
GATEWAY_STARTS = "grep -c 'http server listening' $OPENCLAW_STATE_DIR/openclaw.log >> started.txt"


def model(request):
    if not request.get("tools"):
        return answer(SUMMARY)
    latest = next(m for m in reversed(request["messages"]) if "<<<BEGIN" not in str(m)[:200])
    asked = user_text(request)
    key = re.findall(r"<(these|it|on|gateway)>", asked)[-1]
    if latest["role"] == "tool" or key == "on":
        return answer("Done.")
    if key == "these":
        [note] = re.findall(r"media://(inbound/note[\w.-]*)", asked)[-1:]
        return shell(f"cp $OPENCLAW_STATE_DIR/media/{note} filed.txt")
    return use("read", path="filed.txt") if key == "it" else shell(GATEWAY_STARTS)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("steps"), OPENROUTER_API_KEY=KEY)
    project.case("filed", FILED)
    project.write("cases/filed/attachments/photo.png", image())
    project.write("cases/filed/attachments/note.txt", "The boiler is due in May.")
    project.write("hand/test_hand.py", HAND_WRITTEN)
    project.write("hand/attachments/note.txt", "The boiler is due in May.")
    project.case("restarted", RESTARTED)
    project.options = ["--openclaw-sandbox=local", "--openclaw-isolation=reuse", "--trials=1"]
    with Provider() as provider:
        provider.add(MODEL, model, architecture={"input_modalities": ["text", "image"]})
        live = [f"--model={MODEL}", *provider.options, "--openclaw-record=recordings"]
        project.run = project.pytest(*IN_ORDER, *project.options, *live)
    project.requests = provider.requests
    project.records = {record["case"]["id"]: record for record in project.run.records}
    project.turns = project.run.trajectory("filed")["turns"]
    return project


def said(request):
    return [(m["role"], json.dumps(m["content"])) for m in request["messages"][1:]]


def asking(project, words):
    """The agent's first request that has these words in a message of the user."""
    return next(r for r in project.requests if r.get("tools") and words in user_text(r))


def test_the_model_sees_the_history_as_earlier_messages_and_is_not_paid_for_them(project):
    (first, text), reply, *_ = said(project.requests[0])
    assert (first, reply) == ("user", ("assistant", '"I will remember Biscuit."'))
    assert "My cat is called Biscuit." in text
    assert "File <these>." in user_text(project.requests[0])
    assert project.turns[0]["prompt"] == "File <these>."


def test_the_model_gets_the_photo_and_the_document(project):
    _, content = said(project.requests[0])[2]
    assert f"data:image/png;base64,{b64encode(image()).decode()}" in content
    assert "The boiler is due in May." in content
    record = project.records["filed"]
    assert [(step["number"], step["score"]) for step in record["grade"]["steps"]] == [
        (1, 1),
        (3, 1),
    ]


def test_after_a_compaction_the_model_sees_its_own_summary(project):
    assert "quince" not in user_text(asking(project, "Read <it>."))
    assert "the code word is quince" in user_text(asking(project, "Go <on>."))
    assert [(turn["step"], turn["started_by"], turn["problem"]) for turn in project.turns[2:]] == [
        (4, "compact", None),
        (5, "message", None),
    ]


def test_a_restarted_gateway_goes_on_with_the_conversation(project):
    assert project.records["restarted"]["outcome"] == "passed"
    assert "Biscuit" in user_text(asking(project, "Name the <gateway> again."))


def test_a_replay_gives_the_same_grade(project):
    grade = project.records["filed"]["grade"]
    replay = project.pytest("cases/filed", *project.options, "--openclaw-replay=recordings")
    assert replay.record("filed")["grade"] == grade


def test_a_hand_written_test_takes_the_same_steps(project):
    assert project.records["hand/test_hand.py::test_steps"]["outcome"] == "passed"
