"""What a dry run says that a long case will cost."""

import re

import pytest

from support.provider import answer, plays

MODEL = "acme/model"
READS = "prompt: Add them up.\nchecks: [file: sum.txt]\nreference:\n%s  - reply: Done.\n"
DAYS = """
    now: 2027-03-08T09:00
    heartbeat: {every: 1h, checklist: Look.}
    turns: [Watch the post., wait: %s]
    checks: [{reply: true, contains: Watching}]
    reference: [reply: Watching.]
"""


@pytest.fixture
def estimate(keyed_project, provider):
    def estimate(case, *options, cached="0.000001"):
        pricing = {"prompt": "0.000001", "completion": "0", "input_cache_read": cached}
        provider.add(MODEL, plays(answer("done")), pricing=pricing)
        keyed_project.case("long", case)
        run = keyed_project.pytest("--model", MODEL, "--openclaw-dry", *provider.options, *options)
        found = re.search(r"long cases: 1 trial, \$(\S+) to \$(\S+) \(basis: each", run.output)
        return float(found[1]), float(found[2]), run.output

    return estimate


def test_each_call_of_the_reference_pays_for_the_context_so_far(keyed_project, estimate):
    keyed_project.write("cases/long/workspace/a.txt", "word" * 1000)
    case, local = READS % ("  - read: {path: a.txt}\n" * 19), "--openclaw-sandbox=local"
    low, high, output = estimate(case, local)
    # Each call adds the file, its own 4 tokens and 100 of other output.
    assert low == pytest.approx(sum(11_003 + 1104 * call for call in range(20)) / 1e6, abs=1e-4)
    assert high > 3 * low
    assert "may stop the agent" not in output
    low, high, output = estimate(case, local, "--openclaw-trial-budget=0.05", cached="0")
    assert (low, high) == (pytest.approx((11_003 + 1104 * 19) / 1e6, abs=1e-4), 0.05)
    assert "A trial's own budget may stop the agent in long." in output


def test_a_quiet_heartbeat_costs_one_to_three_calls(keyed_project, estimate, engine):
    keyed_project.env["DOCKER_HOST"] = engine
    (low, high, _), (lower, less_high, _) = estimate(DAYS % "2d"), estimate(DAYS % "1d")
    assert low - lower == pytest.approx(24 * 11_103 / 1e6, rel=0.01)
    assert 3 < (high - less_high) / (low - lower) < 5
