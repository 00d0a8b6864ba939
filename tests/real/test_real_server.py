"""The relay in front of a server that nobody here wrote: `transformers serve`, with a tiny model.

Opt in by naming the program (docs/choose-a-model.md says how to install it):

    PYTEST_OPENCLAW_TEST_TRANSFORMERS=$(which transformers) pytest tests/real/test_real_server.py
"""

import os
import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from support.leftovers import wait_until

PROGRAM = os.environ.get("PYTEST_OPENCLAW_TEST_TRANSFORMERS")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# With all its tools and skills, OpenClaw's prompt is longer than this model's whole context.
SMALL_AGENT = """
    config:
      tools: {allow: [read, write, exec]}
      agents: {defaults: {skills: []}}
"""

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not PROGRAM, reason="opt in with PYTEST_OPENCLAW_TEST_TRANSFORMERS"),
]


@pytest.fixture
def address():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [PROGRAM, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--dtype", "float32"]) as server:

        def is_up():
            assert server.poll() is None
            with suppress(httpx2.HTTPError):
                return httpx2.get(f"http://127.0.0.1:{port}/health").is_success

        try:
            wait_until(is_up, seconds=900)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_real_model_is_scored_through_the_relay(project, address):
    project.case("fruit")
    project.write("agents/small/agent.yaml", SMALL_AGENT)
    run = project.pytest(
        *("cases/", "--model", MODEL, f"--openclaw-base-url={address}", "--openclaw-sandbox=local"),
        *("--openclaw-max-tokens=32", "--openclaw-prices=0,0", "--openclaw-timeout-multiplier=3"),
        *("--openclaw-context-window=8192", "--agent=small"),
    )
    record = run.record("fruit")
    # The model is far too small for the task. What counts is that it was really heard and scored.
    assert record["outcome"] in ("passed", "failed")
    [attempt] = record["attempts"]
    assert attempt["usage"]["input_tokens"] > 500
    assert attempt["usage"]["output_tokens"] > 0
    assert (attempt["usage"]["cost"], attempt["usage"]["cost_basis"]) == (0, "estimated")
    assert attempt["fault_usage"]["calls"] == 0
    assert "SmolLM2" in attempt["served"][0]["model"]
    assert run.trajectory("fruit")["calls"][0]["text"].strip()
