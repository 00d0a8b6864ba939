"""Our own JavaScript, run by plain Node in a local sandbox."""

import json
from base64 import urlsafe_b64decode
from hashlib import sha256

import pytest

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.openclaw.cells import read_unreported_calls
from pytest_openclaw.openclaw.command import (
    MAX_PRINTED_BYTES,
    WHOLE_RESULT,
    preload_message,
    read_outcome,
)
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.openclaw.gateway import sign_as_device
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox
from support.evidence import call, evidence

VERIFY = """
const [x, claim, signature] = JSON.parse(process.env.GIVEN);
const { verify } = require("node:crypto");
const key = { format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } };
console.log(verify(null, Buffer.from(claim), key, Buffer.from(signature, "base64url")));
"""


@pytest.fixture(scope="module")
def sandbox():
    running = wait_for(Sandbox.start(LocalBackend(PINNED_VERSION, print), network=False))
    yield running
    wait_for(running.close())


def node(sandbox, script, **options):
    return wait_for(sandbox.run(["node", "-e", script], **options))


def test_a_device_signs_the_gateways_challenge(sandbox):
    greeting = {"client": {"id": "c", "mode": "m"}, "role": "r", "scopes": ["a", "b"]}
    device = wait_for(sign_as_device(sandbox, {**greeting, "auth": {"token": "t"}}, "n"))
    assert device["id"] == sha256(urlsafe_b64decode(device["publicKey"] + "=")).hexdigest()
    assert device["nonce"] == "n"
    claim = f"v2|{device['id']}|c|m|r|a,b|{device['signedAt']}|t|n"
    given = json.dumps([device["publicKey"], claim, device["signature"]])
    assert node(sandbox, VERIFY, env={"GIVEN": given}).stdout == "true\n"


def test_a_long_message_reaches_the_first_process_and_not_its_children(sandbox):
    message, options = "--é \"'`$x\n" * 20_000, "--no-warnings"
    files, preloading = preload_message(message, f"{sandbox.root}/state/a é", options)
    wait_for(sandbox.put("state/a é", files))
    script = "console.log(JSON.stringify([process.argv.at(-1), process.env.NODE_OPTIONS]))"
    done = node(sandbox, script, env={"NODE_OPTIONS": preloading})
    assert json.loads(done.stdout) == [f"--message={message}", options]


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_program_that_stays_on_is_ended_after_its_whole_result(sandbox, stream):
    script = f"""
        const text = "\\n}}\\n".repeat(400_000);
        const result = JSON.stringify({{ payloads: [{{ text }}], meta: {{}} }}, null, 2);
        process.{stream}.write(`[log]\\n${{result}}\\n`);
        setInterval(() => {{}}, 1000);
    """
    done = node(sandbox, script, limit=MAX_PRINTED_BYTES, ends_after=WHOLE_RESULT)
    assert not done.timed_out
    assert read_outcome(done) == TurnResult("\n}\n" * 400_000, None)


WRITE_TRANSCRIPT = """
const folder = `${process.env.ROOT}/state/agents/main/agent`;
require("node:fs").mkdirSync(folder, { recursive: true });
const database = new (require("node:sqlite").DatabaseSync)(`${folder}/openclaw-agent.sqlite`);
database.exec("CREATE TABLE transcript_events (event_json TEXT, event_zstd BLOB)");
JSON.parse(process.env.MESSAGES).forEach((message, at) => {
  const text = JSON.stringify({ message });
  const row = at % 2 ? [text, null] : [null, require("node:zlib").zstdCompressSync(text)];
  database.prepare("INSERT INTO transcript_events VALUES (?, ?)").run(...row);
});
"""


def test_a_cell_gets_its_own_calls_from_the_transcript_in_the_order_of_their_start(sandbox):
    def stored(id, code, *tools):
        part = {"type": "toolCall", "id": id, "arguments": {"code": code}}
        yield {"role": "assistant", "content": [part]}
        for order, tool in reversed(list(enumerate(tools))):
            names = {"parentToolCallId": id, "toolCallId": tool, "toolName": tool}
            details = {**names, "startOrder": order, "input": {}, "result": {"content": []}}
            yield {"customType": "openclaw.nested-tool.v1", "details": details}

    earlier_trial = stored("c1|fc", "old", "edit")
    messages = [*earlier_trial, *stored("c1|fc", "***", "read", "ls"), *stored("own", "b", "exec")]
    env = {"ROOT": sandbox.root, "MESSAGES": json.dumps(messages)}
    assert node(sandbox, WRITE_TRANSCRIPT, env=env).code == 0
    cells = [call("code_cell", result=None, code=code) for code in "ab"]
    cells[0].id = "c1"
    trajectory = evidence(calls=cells).trajectory
    for _ in range(2):
        wait_for(read_unreported_calls(sandbox, trajectory))
    names = [one.name for one in trajectory.tool_calls]
    assert names == ["code_cell", "read", "ls", "code_cell", "exec"]
