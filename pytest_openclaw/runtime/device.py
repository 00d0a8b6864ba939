"""Answering a gateway's challenge as a new device. Older ones grant a bare token no rights."""

import json
from collections.abc import Mapping
from typing import Any

from pytest_openclaw.errors import TransientError
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.text import one_line

# Node has Ed25519 and Python has not. The key is used once and never leaves the process.
_SIGN = """
const { client, role, scopes, auth, nonce } = JSON.parse(process.env.GREETING);
const { createHash, generateKeyPairSync, sign } = require("node:crypto");
const keys = generateKeyPairSync("ed25519");
const publicKey = keys.publicKey.export({ format: "jwk" }).x;
const id = createHash("sha256").update(Buffer.from(publicKey, "base64url")).digest("hex");
const signedAt = Date.now();
const claim = ["v2", id, client.id, client.mode, role, scopes, signedAt, auth.token, nonce];
const signature = sign(null, Buffer.from(claim.join("|")), keys.privateKey).toString("base64url");
console.log(JSON.stringify({ id, publicKey, signature, signedAt, nonce }));
"""


async def sign_as_device(sandbox: Sandbox, greeting: Mapping[str, Any], nonce: str) -> Any:
    """The `device` that goes with the other parameters of `connect`."""
    env = {"GREETING": json.dumps({**greeting, "nonce": nonce})}
    done = await sandbox.run(["node", "-e", _SIGN], env=env)
    if done.code:
        raise TransientError(f"Cannot sign in to OpenClaw's gateway: {one_line(done.stderr)}")
    return json.loads(done.stdout)
