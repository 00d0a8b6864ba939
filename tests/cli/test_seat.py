"""`pytest-openclaw seat`, with the test in OpenClaw's place."""

import base64
import io
import json
import os
import re
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pytest_openclaw
from pytest_openclaw.cli import main
from pytest_openclaw.core.loop import submit
from pytest_openclaw.core.seat import Seat
from pytest_openclaw.run.manual import ManualTrial
from pytest_openclaw.sandbox.install import install_node
from support.project import COMMAND
from support.relay import chat_request

PROMPT = "\n".join(
    f"Rule {number} of an assistant running inside OpenClaw." for number in range(30)
)
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
TOOLS = [{"function": {"name": "exec", "description": "Runs it.", "parameters": SCHEMA}}]


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    seat, asked = Seat("default"), []
    seat.open()

    class Trial(ManualTrial):
        def send(self, *messages, system=PROMPT, tools=TOOLS, attempt=1):
            request = chat_request([said("system", system), *messages], tools)
            asked.append(submit(self.ask(request, attempt)))
            return asked[-1]

    seat.begin = lambda: Trial(lambda: seat)
    yield seat
    for one in asked:
        one.cancel()
    seat.close()


@pytest.fixture
def seat(run, capsys, monkeypatch):
    def seat(*args, code=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        got = main(["seat", *args])
        output = "".join(capsys.readouterr())
        assert got == code, output
        return output

    return seat


def test_only_what_is_new_is_shown_until_the_run_is_over(run, seat):
    trial, first = run.begin(), said("user", "List the files.")
    asked = trial.send(first)
    shown = seat()
    assert all(part in shown for part in ("begins", PROMPT, "Runs it.", '"command"', "List the"))
    calls = ["--call", "exec", '{"command": "ls"}', "--call", "exec", "{}"]
    assert "No request yet" in seat(*calls, "--wait=0", code=5)
    made = asked.result().tool_calls
    assert [call.arguments for call in made] == ['{"command": "ls"}', "{}"]

    sent = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in made]
    result = said("tool", "a.txt\r\n\x1b[2J", tool_call_id=made[0].id)
    asked = trial.send(first, said("assistant", None, tool_calls=sent), result)
    assert [line.split(": ")[-1] for line in seat().splitlines()][:4] == [
        *("request 2, conversation 1", "message 3, result of exec", r"a.txt\r", r"\x1b[2J")
    ]
    assert all(part in seat("--all") for part in (PROMPT, "Runs it.", "List the", "calls exec"))
    seat("--stdin", "--wait=0", stdin='\ufeff{"reply": "Só a.txt"}\r\n'.encode(), code=5)
    assert asked.result().text == "Só a.txt"

    history = [said("user", "Reworded."), said("assistant", "Só a.txt"), said("user", "More?")]
    trial.send(*history)
    shown = seat()
    assert all(part in shown for part in ("conversation 1\n", "dropped", "Reworded.", "More?"))
    assert "Só" not in shown
    seat("--reply", "No.", "--wait=0", code=5)

    trial.send(said("user", "Heartbeat."), system=PROMPT.replace("Rule 9 ", "Law 9 "))
    shown = seat()
    assert all(part in shown for part in ("conversation 2, which is new", "+Law 9", "tools: exec"))
    assert not any(part in shown for part in ("Rule 20", "Runs it."))
    trial.close()
    run.begin().send(first)
    shown = seat("--reply", "Late.")
    assert re.search(r"(?s)not used.*Trial \w+ has ended.*Trial \w+ begins.*Rule 20", shown)
    shutil.rmtree(run.trials()[0].folder)
    run.close()
    assert seat(code=3).endswith("has ended.\n=== The run is over.\n")


@pytest.mark.parametrize(
    ("args", "stdin", "problem"),
    [
        (["--call", "exec", "{command: ls}"], b"", "What was given to exec is not JSON"),
        (["--call", "exec", "[]"], b"", "should be a JSON object"),
        (["--call", "exce", "{}"], b"", "no tool 'exce'. Its tools are exec."),
        (["--reply", " "], b"", "The answer is empty."),
        (["--reply", "a", "--reply", "b"], b"", "--reply comes once"),
        (["--stdin"], b"", "The answer is not JSON"),
        (["--stdin"], b'{"text": "Hi"}', "has a reply, calls or both"),
        (["--stdin"], b'{"calls": [{"name": "exec"}]}', "has a name and arguments"),
        (["--stdin"], b'{"reply": 7}', "should be text"),
    ],
)
def test_a_malformed_answer_does_not_use_up_the_move(run, seat, args, stdin, problem):
    asked = run.begin().send(said("user", "Hello."))
    assert "No request has been shown" in seat("--reply", "Blind.", code=4)
    seat()
    assert problem in seat(*args, stdin=stdin, code=4)
    seat("--reply", "Hi.", "--wait=0", code=5)
    assert asked.result().text == "Hi."


def test_a_long_request_has_to_be_read_to_its_end(run, seat):
    run.begin().send(said("user", "The last words."))
    pages = [seat("--page-size=500")]
    assert "Read on with --more" in seat("--reply", "Hi.", code=4)
    while "--more" in pages[-1]:
        pages.append(seat("--more"))
    assert PROMPT in "".join(page.rpartition("===")[0] for page in pages)
    assert "The last words." in pages[-1]
    seat("--reply", "Hi.", "--wait=0", code=5)


def test_each_solver_keeps_to_a_trial_of_their_own(run, seat):
    one, other = run.begin(), run.begin()
    asked = one.send(said("user", "First."))
    assert "First." in seat("--as=ana", "--one-trial")
    other.send(said("user", "Second."))
    assert "Second." in seat("--as=rui")
    seat("--as=eva", "--wait=0", code=5)
    assert re.findall(r"taken by (\w+)", seat("--list")) == ["ana", "rui"]
    seat("--as=ana", "--reply", "One.", "--wait=0", code=5)
    assert asked.result().text == "One."
    one.send(said("user", "First."), attempt=2)
    assert "starts again" in seat("--as=ana")
    one.close()
    run.begin().send(said("user", "Third."))
    assert "Third." not in seat("--as=ana", "--one-trial", code=3)
    assert "No run is using the seat other" in seat("other", "--wait=0", code=3)


def test_a_solver_of_one_conversation_sees_nothing_of_another(run, seat):
    trial, first = run.begin(), said("user", "My locker is 58.")
    ana, rui, eva = ((f"--as={name}", "--one-conversation") for name in ("ana", "rui", "eva"))
    trial.send(first)
    seat(*ana)
    seat(*ana, "--reply", "Noted.", "--wait=0", code=5)
    trial.send(said("user", "Give it a title."), tools=[])
    assert "title" in seat(*ana)
    seat(*ana, "--reply", "Lockers", "--wait=0", code=5)
    so_far = [first, said("assistant", "Noted."), said("user", "Thanks.")]
    trial.send(*so_far)
    assert "Thanks." in seat(*ana)
    seat(*ana, "--reply", "Any time.", "--wait=0", code=5)

    asked = trial.send(said("user", "Which is mine?"))
    shown = seat(*ana, code=3)
    assert ("another conversation" in shown, "Which" in shown) == (True, False)
    assert "Which" not in seat("--as=ana", code=3)
    shown = seat(*rui)
    assert all(part in shown for part in ("from here on", PROMPT, "Runs it.", "Which is mine?"))
    assert "locker" not in shown
    seat(*rui, "--reply", "Who knows.", "--wait=0", code=5)
    assert asked.result().text == "Who knows."

    trial.send(*so_far, said("assistant", "Any time."), said("user", "Back again."))
    seat(*rui, code=3)
    shown = seat(*eva)
    assert all(part in shown for part in ("My locker is 58.", "Any time.", "Back again."))


def test_an_image_is_a_file_that_only_the_owner_can_reach(run, seat):
    url = f"data:image/png;base64,{base64.b64encode(b'pixels').decode()}"
    run.begin().send(said("user", [{"type": "image_url", "image_url": {"url": url}}]))
    [message] = json.loads(seat("--json"))["messages"]
    assert Path(re.search(r"saved as (\S+\.png)", message["text"])[1]).read_bytes() == b"pixels"
    assert run.folder.parent.stat().st_mode & 0o777 == 0o700
    run.folder.parent.chmod(0o755)
    assert "Other users could take a seat" in seat(code=4)


def test_a_person_at_a_terminal_is_asked_for_each_answer(run):
    asked = run.begin().send(said("user", "Hello."))
    ours, theirs = os.openpty()
    with subprocess.Popen([*COMMAND, "seat"], stdin=theirs, stdout=theirs) as process:
        try:
            os.write(ours, b'/exec {oops\nLooking.\n.\nSoon.\n/exec {"command": "ls"}\n\n')
            while not asked.done() and process.poll() is None:
                if select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 65536)
            answer = asked.result(0)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert (answer.text, answer.tool_calls[0].name) == ("Looking.\n\nSoon.", "exec")


def test_the_command_imports_nothing_heavy(run):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "seat", "--list"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.search(r"\b(pytest|pydantic|aiohttp|asyncio)\b", done.stderr)


TIMERS = """
const fs = require("fs"), timers = new Set(), fired = [];
let now = 0;
performance.now = () => now;
globalThis.clearTimeout = (timer) => timers.delete(timer);
globalThis.setTimeout = (call, delay) => {
  const timer = { call, at: now + delay, hasRef: () => true, unref: () => timer };
  return timers.add(timer), timer;
};
require("./timers.cjs");
setTimeout(() => fired.push(["short", now]), 1000);
setTimeout(() => fired.push(["long", now]), 10000);
AbortSignal.timeout(20000).onabort = () => fired.push(["signal", now]);
const cleared = setTimeout(() => fired.push(["cleared", now]), 10000);
for (; now < 99000; now += 1000) {
  fs.writeFileSync("waited", String(Math.min(now, 50000)));
  if (now === 30000) clearTimeout(cleared);
  for (const timer of [...timers]) if (timer.at <= now) timers.delete(timer), timer.call();
}
console.log(JSON.stringify(fired));
"""


def test_openclaws_timeouts_leave_out_the_time_at_the_seat(tmp_path):
    shutil.copy(Path(pytest_openclaw.__file__).with_name("openclaw") / "timers.cjs", tmp_path)
    node = install_node(print) / "node"
    done = subprocess.run([node, "-e", TIMERS], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == [["short", 1000], ["long", 60_000], ["signal", 70_000]]
