"""Our own JavaScript, run by plain Node in a local sandbox."""

import json
from base64 import urlsafe_b64decode
from hashlib import sha256

import pytest

from pytest_openclaw.core.loop import wait_for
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
