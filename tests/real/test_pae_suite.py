"""A personal_agent_eval checkout, from its suite to the board, on one gateway."""

import pytest

from support.pae import REPLIED, Checkout, marks
from support.provider import answer, by_prompt, plays, use, user_text

pytestmark = pytest.mark.real

MODEL, JUDGE = "acme/birder-1", "acme/owl-2"
HOOK = """
    from pathlib import Path

    def check(artifact):
        return Path(artifact.output_artifacts[0].uri.removeprefix("file://")).read_text() == "wren"
"""


def asks(*turns, **more):
    return {"turns": [{"role": "user", "content": text} for text in turns], **more}


def test_a_suite_is_run_judged_and_regraded(keyed_project, provider):
    checkout = Checkout(keyed_project)
    checkout.agent(identity={"name": "W"}, agents_defaults={"sandbox": "workspace-write"})
    keyed_project.write("configs/cases/count/hook.py", HOOK)
    checkout.case(
        "count",
        {"kind": "tool_call_count", "count": 1},
        {"python_hook": {"path": "hook.py", "callable_name": "check"}},
        input=asks("<count>", "Save it.", context={"openclaw": {"expected_artifact": "n.md"}}),
    )
    missing = {"kind": "openclaw_workspace_file_present", "relative_path": "n.md"}
    checkout.case("idle", REPLIED, missing, input=asks("<idle>"))
    checkout.case("broken", REPLIED, input=asks("Go.", attachments=["gone.txt"]))
    checkout.case("probe", REPLIED, runner="llm_probe")
    checkout.case("other", REPLIED)
    selection = {"include_case_ids": ["count", "idle", "broken", "probe"]}
    checkout.suite(
        models=[{"model_id": "b", "requested_model": MODEL, "primary_params": {"seed": 4}}],
        case_selection=selection,
        openclaw={"agent_assignments": [{"agent_id": "warden", "case_selection": selection}]},
    )
    checkout.evaluation_profile(
        judge_system_prompt="Mark it.", security_policy={"allow_local_python_hooks": True}
    )
    counts = plays(answer("One."), use("write", path="n.md", content="wren"), answer("Saved."))
    provider.add(MODEL, by_prompt({"count": counts, "idle": plays(answer("No."))}))
    provider.add(JUDGE, lambda asked: answer(marks(8 if "Save it." in user_text(asked) else 3)))

    result = keyed_project.pytest(
        *("configs/cases", "--openclaw-suite=spring", "--openclaw-evaluation-profile=strict"),
        *("--openclaw-sandbox=local", "--openclaw-isolation=reuse", *provider.options),
    )

    assert result.junit_outcomes == {
        "count[b-trial1]": "passed",
        "idle[b-trial1]": "failure",
        "broken[b-trial1]": "error",
        "probe[b-trial1]": "skipped",
    }
    assert [result.record(name)["grade"]["score"] for name in ("count", "idle")] == [0.8, 0.3]
    assert "gone.txt: cannot be read" in result.record("broken")["reason"]
    assert "accepted but unused: openclaw.identity" in result.output
    first = provider.requests_for(MODEL)[0]
    assert "[user_turn] user\n<count>\n\n[openclaw_hints]\n{\n" in user_text(first)
    assert "I am the warden." in result.trajectory("count")["system_prompt"]
    assert first["seed"] == 4
    judged = provider.requests_for(JUDGE)[0]
    assert (judged["messages"][0]["content"], judged["temperature"]) == ("Mark it.", 0)

    calls = len(provider.requests)
    stricter = keyed_project.command("regrade", "--openclaw-pass-mark=0.9")
    assert stricter.record("count")["outcome"] == "failed"
    assert len(provider.requests) == calls
