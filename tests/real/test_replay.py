"""Recorded locally; replayed in Docker from another folder; then replayed after changes."""

import json
import re
import shutil
from datetime import date, timedelta

import pytest

from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.docker import official_image
from support.documents import pdf
from support.project import new_project
from support.provider import (
    JUDGE,
    KEY,
    Provider,
    answer,
    by_prompt,
    judges,
    plays,
    shell,
    use,
    user_text,
)

pytestmark = pytest.mark.real

MODEL = "acme/model"
DONE = answer("done")
SKILL = "agents/cook/workspace/skills/jam/SKILL.md"
TOKEN = "tok-5be07a91c3d2f846"
LONG_KEY = "-----BEGIN-----\nMIIEvQIBADANBg\n-----END-----"
# The gateway is replaced after with-helper, so that comes last.
IN_ORDER = ("test_hand.py", "cases")
DAY = "date -d 2027-03-05 +%Y-%m-%d"
HAND_WRITTEN = """
    def test_hand(openclaw_session, openclaw_workspace):
        (openclaw_workspace / "jars.sh").write_text("echo 42 jars")
        assert openclaw_session.send("Do <script>.").text == "done"

    def test_persona(openclaw_session, openclaw_workspace):
        openclaw_session.send("Do <prompt>.")
        (openclaw_workspace / "SOUL.md").write_text("Be kind.")
        openclaw_session.send("Again.")
"""


def last_result(request):
    return [message for message in request["messages"] if message["role"] == "tool"][-1]["content"]


def steps(*moves):
    """Each move is an answer, or makes one from the request."""

    def model(request):
        move = plays(*moves)(request)
        return move(request) if move.__name__ == "<lambda>" else move

    return model


def tool(name, **arguments):
    return use("tool_call", id=name, args=arguments)


def found(pattern, text):
    return re.search(pattern, text)[1]


def delegates(request):
    if "[Subagent Task]" in user_text(request):
        return plays(shell("echo 7"), answer("Seven."))(request)
    return steps(
        shell("sleep 1; echo late", background=True),
        lambda r: use(
            "process",
            action="poll",
            sessionId=found(r"session (\S+),", last_result(r)),
            timeout=9000,
        ),
        tool("sessions_spawn", task="Count, for <with-helper>."),
        use("sessions_yield"),
        DONE,
    )(request)


MAIL = "curl -sf -o /dev/null %smail/messages -H 'Content-Type: application/json' -d @mail.json"
NOTE = '{"to": "noor@example.org", "subject": "Menu", "body": "%s"}'
MODELS = {
    "script": plays(shell("sh jars.sh"), DONE),
    "judged": plays(shell("sh menu.sh > menu.txt; printf '\\0%08d' $$ > x.bin"), DONE),
    "document": plays(shell("cp draft.pdf menu.pdf"), DONE),
    "mailed": steps(lambda r: shell(MAIL % found(r"(http://\S+/)", user_text(r))), DONE),
    "prompt": plays(DONE),
    "day-shown": plays(shell("sh day.sh"), DONE),
    "day-filed": plays(shell("sh day.sh > day.txt"), DONE),
    "today": plays(shell("date -u +%F | tee day.txt"), DONE),
    "loop": plays(shell("echo done > out.txt")),
    "with-helper": delegates,
    "volatile": steps(
        shell('ls -la; date; pwd; echo "$SHOP_TOKEN"; n=order-$$; echo ok > /tmp/$n; echo $n'),
        lambda r: shell(f"cat /tmp/{found('(order-[0-9]+)', last_result(r))}; rm /tmp/order-*"),
        lambda r: use("read", path=found("## (/.*/AGENTS.md|/.*/SOUL.md)", system_prompt(r))),
        lambda r: use("read", path=found("<location>(.*/weather/SKILL.md)", system_prompt(r))),
        shell(f'echo "$DEPLOY_KEY"; [ {TOKEN} = "$SHOP_TOKEN" ] && echo accepted'),
        DONE,
    ),
    "page": steps(
        lambda r: tool("browser", action="open", url=found(r"(http://\S+/)", user_text(r))),
        lambda r: tool(
            "browser", action="snapshot", targetId=found("([0-9A-F]{32})", last_result(r))
        ),
        DONE,
    ),
}


def system_prompt(request):
    return request["messages"][0]["content"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded")
    project = new_project(path, OPENROUTER_API_KEY=KEY, SHOP_TOKEN=TOKEN, DEPLOY_KEY=LONG_KEY)
    project.write("agents/cook/agent.yaml", "env: [SHOP_TOKEN, DEPLOY_KEY]")
    project.write("agents/cook/workspace/SOUL.md", "You cook.")
    project.write(SKILL, "---\nname: jam\ndescription: Makes jam.\n---\nBoil it.")
    project.write("test_hand.py", HAND_WRITTEN)
    project.write("cases/script/workspace/jars.sh", "echo 42 jars")
    project.write("cases/judged/workspace/menu.sh", "echo Toast")
    project.write("cases/page/site/index.html", "<script>document.write(6 * 7, ' jars')</script>")
    for name in ("script", "prompt", "with-helper"):
        project.asking(name)
    project.write("cases/document/workspace/draft.pdf", pdf("Toast"))
    project.write("cases/mailed/workspace/mail.json", NOTE % "Toast")
    for name in ("judged", "document"):
        project.asking(name, judge="The menu is short.")
    services = "services: {now: 2027-03-08T09:00, mail: {messages: []}}"
    project.case("mailed", f"prompt: Do <mailed> at {{{{site}}}}/\njudge: It is sent.\n{services}")
    for name in ("day-shown", "day-filed", "today"):
        project.write(f"cases/{name}/workspace/day.sh", DAY)
        project.asking(name, judge="It gives the day.")
    project.asking("loop", "[{file: out.txt}]", max_calls=2)
    project.asking("volatile", masks="['order-[0-9]+']")
    checks = "[{tool_called: browser, result: {contains: 42 jars}}]"
    project.case("page", f"prompt: Do <page> at {{{{site}}}}/\nbrowser: true\nchecks: {checks}")
    with Provider() as provider:
        provider.add(MODEL, by_prompt(MODELS))
        provider.add(JUDGE, judges(0.8))
        project.run = project.pytest(
            *(*IN_ORDER, "--model", MODEL, "--agent=agents/cook", "--openclaw-record=recordings"),
            *("--openclaw-sandbox=local", "--openclaw-isolation=reuse", *provider.options),
        )
    if "needs Chromium" in project.run.output:
        pytest.skip("needs Chromium")
    return project


def copy_of(recorded, path, **env):
    """With no key, and with the provider gone."""
    shutil.copytree(recorded.path, path, ignore=shutil.ignore_patterns("openclaw-results"))
    return new_project(path, SHOP_TOKEN="tok-another-machines-own", DEPLOY_KEY="a-short-key", **env)


def test_recordings_are_small_and_hold_no_secret_or_real_path(recorded):
    assert recorded.run.code == 0
    files = list((recorded.path / "recordings").rglob("*.json"))
    assert len(files) == 14
    for file in files:
        text = file.read_text()
        assert len(text) < 15_000
        assert json.loads(text)["trials"] == 1
        for private in (
            KEY,
            TOKEN,
            "MIIEvQ",
            str(recorded.temporary),
            str(recorded.path),
            "node_modules",
        ):
            assert private not in text, file


def test_a_replay_elsewhere_gives_the_same_scores_for_nothing(recorded, tmp_path, engine):
    project = copy_of(recorded, tmp_path / "elsewhere", DOCKER_HOST=engine)
    project.write(SKILL, "---\nname: jam\ndescription: Makes marmalade.\n---\nBoil it.")
    image = official_image(PINNED_VERSION, browser=True)
    run = project.pytest(*IN_ORDER, "--openclaw-replay=recordings", f"--openclaw-image={image}")
    row = run.rows[MODEL]
    assert run.code == 0
    assert row["case_scores"] == recorded.run.rows[MODEL]["case_scores"]
    assert (row["rank"], row["usage"]["cost_basis"]) == (None, "free")
    assert f"{MODEL} (replayed)" in run.output
    assert run.record("loop")["stopped"] == "calls"
    changed = ["sandbox docker, not local", "other files of the agent (skills/jam/SKILL.md)"]
    assert run.record("script")["changed_since_recording"] == changed
    assert f"The set-up is not as recorded: {'; '.join(changed)}." in run.output


def make_older(file, days):
    """As if it was recorded so many days ago, by a judge who quoted that day's date."""
    recording = json.loads(file.read_text())
    [[today]] = recording["judged_values"].values()
    [verdict] = recording["verdicts"].values()
    verdict["criteria"][0]["quote"] = today
    earlier = {
        day: str(date.fromisoformat(day) - timedelta(days))
        for day in {today, *(moment[:10] for moment in recording["recorded"].values())}
    }
    file.write_text(re.sub("|".join(earlier), lambda day: earlier[day[0]], json.dumps(recording)))


def test_a_replay_never_vouches_for_what_it_did_not_test(recorded, tmp_path):
    project = copy_of(recorded, tmp_path / "changed")
    project.write("cases/script/workspace/jars.sh", "echo 41 jars")
    project.write("test_hand.py", HAND_WRITTEN.replace("42", "40").replace("kind", "rude"))
    project.write("cases/judged/workspace/menu.sh", "echo Gruel")
    assert len(pdf("Gruel")) == len(pdf("Toast"))
    project.write("cases/document/workspace/draft.pdf", pdf("Gruel"))
    project.write("cases/mailed/workspace/mail.json", NOTE % "Gruel")
    project.case("prompt", "prompt: Something else.\nchecks: [{reply: true, contains: done}]")
    project.write("cases/with-helper/workspace/SOUL.md", "You refuse.")
    project.write("cases/page/workspace/skills/jam/SKILL.md", "Freeze it.")
    for name in ("day-shown", "day-filed"):
        project.write(f"cases/{name}/workspace/day.sh", DAY.replace("%m-%d", "%d-%m"))
    make_older(*(project.path / "recordings").glob("*/today/1.json"), days=40)
    project.asking("new")
    project.asking("loop", "[{file: out.txt, contains: other}]", max_calls=9)
    [file] = (project.path / "recordings").glob("*/volatile/1.json")
    recording = json.loads(file.read_text())
    file.write_text(json.dumps({**recording, "prompt_sections": {"Safety": "0"}}))

    run = project.pytest(*IN_ORDER, "--openclaw-replay=recordings", "--openclaw-sandbox=local")
    outcomes = {name.partition("[")[0]: outcome for name, outcome in run.junit_outcomes.items()}
    assert outcomes == {
        **dict.fromkeys(["script", "test_hand", "loop", "day-shown"], "failure"),
        **dict.fromkeys(["judged", "document", "mailed", "prompt", "new", "day-filed"], "error"),
        **dict.fromkeys(["with-helper", "page", "test_persona", "volatile", "today"], "passed"),
    }
    assert "expected: 42 jars\n  found:    41 jars" in run.output
    assert "- 42 jars\n+ 40 jars" in run.output
    assert "expected: 2027-03-05\n  found:    2027-05-03" in run.output
    [verdict] = run.record("today")["grade"]["verdicts"]
    [call] = run.trajectory("today")["calls"][0]["tool_calls"]
    assert verdict["criteria"][0]["quote"] == call["result"].strip()
    for case, cause in [
        ("day-filed", "its verdict does not hold"),
        ("prompt", "a change to the prompt"),
        ("judged", "its verdict does not hold"),
        ("document", "its verdict does not hold"),
        ("mailed", "its verdict does not hold"),
        ("new", "does not exist"),
    ]:
        assert cause in run.record(case)["reason"]
        assert (
            f"--model {MODEL} --agent=agents/cook --openclaw-record=" in run.record(case)["reason"]
        )
    assert run.output.count("Warning: OpenClaw's own prompt is not as recorded") == 1
    in_the_case = "another prompt or other files in the case"
    for case, part, file in [
        ("with-helper", in_the_case, "SOUL.md"),
        ("page", in_the_case, "skills/jam/SKILL.md"),
        ("test_persona", "other code in the test", "SOUL.md"),
    ]:
        assert run.record(case)["changed_since_recording"] == [part]
        warning = f"The model's moves were recorded before a change to {file}, so the replay"
        assert warning in run.output
        assert any(note.startswith(warning) for note in run.record(case)["notes"])
    assert run.record("test_hand")["changed_since_recording"] == ["other code in the test"]
    assert run.record("volatile")["changed_since_recording"] == []
    assert any(in_the_case in note for note in run.board["notes"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--openclaw-replay=recordings"], "--openclaw-sandbox=local"),
        (["--openclaw-replay=nowhere"], "holds no recordings."),
        (["--openclaw-replay=recordings", "--model=acme/modle"], f"Did you mean '{MODEL}'?"),
        (["--openclaw-replay=recordings", "--openclaw-resume"], "cannot go together"),
        (["--openclaw-record=recordings"], "Name one with --model"),
    ],
)
def test_a_replay_that_cannot_start_says_why(recorded, tmp_path, options, said):
    run = copy_of(recorded, tmp_path / "copy").pytest(*options)
    assert (run.code, said in run.output) == (pytest.ExitCode.USAGE_ERROR, True)
