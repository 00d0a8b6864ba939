import pytest

from pytest_openclaw.core.workspace import FOLDER
from pytest_openclaw.extensions.experiments.hooks import find_hooks, is_renewable
from pytest_openclaw.extensions.experiments.part_modes import SkillParts
from pytest_openclaw.extensions.experiments.steps import closing_causes
from pytest_openclaw.openclaw.instance import has_persistent_hooks
from support.collecting import refusal
from support.parts import PLAIN_HANDLER, write_hook

FLOW = '---\nname: a\nmetadata:\n  { "openclaw": { "events": ["command:new",], }, }\n---\nText\n'
BLOCK = "---\nname: a\nmetadata:\n  openclaw:\n    events:\n      - command:new\n---"


@pytest.mark.parametrize(
    "content",
    [FLOW.encode(), BLOCK.encode(), FLOW.replace("\n", " \r\n").encode("utf-8-sig")],
)
def test_front_matter_as_people_save_it(tmp_path, content):
    write_hook(tmp_path, "folder", [])
    (tmp_path / "hooks/folder/HOOK.md").write_bytes(content)
    [hook] = find_hooks(tmp_path)
    assert (hook.name, hook.events) == ("a", ["command:new"])


@pytest.mark.parametrize(
    ("events", "said"),
    [
        ([], "HOOK.md:3: it names no event"),
        (["command:nwe"], "command:new"),
        (["session:compact"], "OpenClaw has no event"),
        (["message:sent"], "message:sent needs a chat channel"),
    ],
)
def test_a_hook_that_would_never_fire_is_refused(tmp_path, events, said):
    write_hook(tmp_path, "a", events)
    assert said in refusal(find_hooks, tmp_path)


def test_missing_pieces_are_named(tmp_path):
    write_hook(tmp_path, "a", ["command"])
    (tmp_path / "hooks/a/handler.js").rename(tmp_path / "hooks/a/main.js")
    assert "a hook needs one of handler.ts" in refusal(find_hooks, tmp_path)
    (tmp_path / "hooks/a/HOOK.md").write_text("# A hook\n")
    assert "HOOK.md:1: it must begin with front matter" in refusal(find_hooks, tmp_path)


def test_an_event_out_of_reach_is_mentioned(tmp_path):
    write_hook(tmp_path, "a", ["command"])
    [hook] = find_hooks(tmp_path)
    assert hook.events == ["command:new", "command:reset"]
    assert "command:stop is not fired" in hook.describe()


def test_answers_and_keys_beside_a_hook_stay_behind(tmp_path):
    write_hook(tmp_path, "a", ["command"], **{"evals/evals.json": "{}", ".env": "K=1", "x.js": ""})
    assert set(find_hooks(tmp_path)[0].files) == {"HOOK.md", "handler.js", "x.js"}


@pytest.mark.parametrize(
    ("events", "messages", "closing"),
    [
        (["command:new"], ["Hi"], ("/new",)),
        (["command"], ["Hi", "/reset"], ()),
        (["agent:bootstrap"], ["Hi"], ()),
        (["agent:bootstrap"], ["/run-job a"], ("message",)),
        (["gateway"], ["Hi"], ()),
        (["gateway:shutdown"], ["Hi"], ("restart",)),
        (["session:auto-reset"], ["Hi"], ("idling",)),
    ],
)
def test_an_event_is_added_only_if_no_turn_causes_one(tmp_path, events, messages, closing):
    write_hook(tmp_path, "a", events)
    assert closing_causes(find_hooks(tmp_path), messages) == closing


@pytest.mark.parametrize(
    ("source", "may_share"),
    [
        (f"let calls = 0;\n{PLAIN_HANDLER}", True),
        (f'import fs from "node:fs";\nconst a = process.env.A === "1";\n{PLAIN_HANDLER}', True),
        (f"globalThis.seen = 1;\n{PLAIN_HANDLER}", False),
        (f"setInterval(() => {{}}, 9);\n{PLAIN_HANDLER}", False),
        (f"process.env.A ??= '1';\n{PLAIN_HANDLER}", False),
        (f"process.on('exit', () => {{}});\n{PLAIN_HANDLER}", False),
        (f'import {{ count }} from "./count.js";\n{PLAIN_HANDLER}', False),
        (f'import http from "node:http";\n{PLAIN_HANDLER}', False),
        (f'await import("./count.js");\n{PLAIN_HANDLER}', False),
        ("module.exports = () => {};", False),
    ],
)
def test_only_a_hook_that_can_keep_nothing_shares_a_gateway(tmp_path, source, may_share):
    write_hook(tmp_path, "a", ["command:new"], source)
    parts = SkillParts(find_hooks(tmp_path))
    arm = parts.arm("arm", "", None, parts)
    assert has_persistent_hooks(arm.config, arm.files) is not may_share


def test_a_start_up_hook_or_the_agents_own_starts_cold(tmp_path):
    write_hook(tmp_path, "a", ["command:new"])
    write_hook(tmp_path, "b", ["gateway:startup"])
    first, second = find_hooks(tmp_path)
    assert not is_renewable(second)
    arm = SkillParts([first]).arm("arm", "", None, SkillParts([first]))
    assert has_persistent_hooks(arm.config, {**arm.files, "hooks/theirs": FOLDER})
    assert has_persistent_hooks({"hooks": {"internal": {"enabled": True}}}, arm.files)
