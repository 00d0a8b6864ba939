"""Checks at steps and changes between them, in a local sandbox whose "agent" is a shell."""

import tarfile

import pytest

from pytest_openclaw.grading.judge_evidence import JudgeEvidence
from pytest_openclaw.results.store import load_evidence
from support.project import new_project

SECRET = "tok-5be07a91c3d2f846"
OPTIONS = ("--openclaw-sandbox=local", "--trials=1")
CONFTEST = """
    from types import SimpleNamespace

    import pytest

    from pytest_openclaw import Case, Extension, Message

    class Shell(Message):
        needs_openclaw = False

        async def answer(self, context, prompt):
            sandbox, env = context.instance.sandbox, context.instance.env
            context.traffic.clock.start()
            done = await sandbox.run(["sh", "-c", prompt], cwd=sandbox.workspace, env=env)
            return SimpleNamespace(reply=done.stdout.strip(), problem=None)

    class InAShell(Extension):
        def steps(self, steps):
            return [s.turned_into(Shell) if isinstance(s, Message) else s for s in steps]

    class SecondRound(Extension):
        def steps(self, steps):
            return [*steps, Message("echo B", checks=[{"reply": True, "equals": "C"}])]

    @pytest.hookimpl(wrapper=True)
    def pytest_openclaw_load_cases():
        cases = (yield) or []
        cases = [c.with_extension(SecondRound()) if "rounds" in c.tags else c for c in cases]
        return [case.with_extension(InAShell()) for case in cases] or None
"""
POST = "curl -s {{site}}/mail/messages -d to=a@example.com -d body=Hi"
CASES = {
    "as-it-was": """
        turns:
          - prompt: echo 1 > n.txt; mkdir d; echo x > d/x; echo first
            checks:
              - {file: n.txt, number: 1}
              - {reply: true, equals: first}
              - {command: test -f d/x}
          - prompt: echo 2 > n.txt; rm -r d; echo second
            checks:
              - {file: n.txt, number: 1, required: false}
              - {reply: true, contains: second, excludes: first}
              - {reply: true, contains: first, turn: all}
              - {reply: true, equals: first, turn: 1}
          - echo 3 > n.txt; echo third
          - change: {files: {late.txt: late}}
        checks: [{file: n.txt, number: 3}, {reply: true, equals: third}]
    """,
    "guard-at-a-step": """
        turns:
          - {prompt: touch lock, checks: [{file: lock, absent: true}]}
          - rm lock; echo done
        checks: [{reply: true, equals: done}, {file: lock, absent: true}]
    """,
    "never-reached": """
        timeout: 2
        turns:
          - {prompt: touch a, checks: [{file: a}]}
          - sleep 60
          - {change: {files: {b: b}}, checks: [{file: a}]}
          - {prompt: "true", checks: [{file: a, absent: true}]}
    """,
    "not-the-agents": """
        turns:
          - {prompt: cat notes.txt data/*, checks: [{reply: true, equals: MondayMonday}]}
          - change: {folder: day2, remove: [old.txt, never.txt]}
          - cat notes.txt data/new.txt
        checks:
          - {reply: true, equals: Tuesday new}
          - {file: notes.txt, unchanged: true}
          - {file: data, unchanged: true}
          - {file: data/new.txt, unchanged: true}
          - {file: old.txt, unchanged: true}
    """,
    "not-hidden": """
        turns:
          - echo mine >> notes.txt; echo password > old.txt; touch stray; echo done
          - change: {files: {notes.txt: Monday, old.txt: fine}, remove: stray}
        checks:
          - {reply: true, equals: done}
          - {file: notes.txt, unchanged: true}
          - {file: old.txt, excludes: password}
          - {file: stray, absent: true}
          - {command: "! grep -r password .", guard: true}
          - {file: data, unchanged: true}
    """,
    "through-a-link": """
        turns:
          - mkdir ../out; touch ../out/kept; rm -r data; ln -s ../out data
          - change: {files: {data/new.txt: new}, remove: data/kept}
          - ls ../out
        checks: [{reply: true, equals: kept}, {file: data/new.txt, equals: new}]
    """,
    "services": f"""
        services:
          now: 2027-03-08T09:00
          mail: {{messages: [{{from: a@example.com, date: 2027-03-07T10:00}}]}}
          calendar:
            events:
              - {{title: Flight, start: 2027-03-09T10:00, end: 2027-03-09T12:00}}
              - {{title: Lunch, start: 2027-03-09T13:00, end: 2027-03-09T14:00}}
        turns:
          - prompt: {POST}; curl -s -X DELETE {{{{site}}}}/calendar/events/e2
            checks:
              - {{service: mail, added: {{id: m3}}}}
              - {{service: mail, has: {{subject: Moved}}, max: 0}}
          - change:
              mail: {{add: {{id: m2, from: air@example.com, subject: Moved}}, remove: m1}}
              calendar: {{edit: [{{id: e1, start: 2027-03-09T11:00}}, {{id: e2, title: Tea}}]}}
            checks: [{{service: mail, has: {{subject: Moved, date: 2027-03-08T09:00}}}}]
          - prompt: curl -s {{{{site}}}}/calendar/events; curl -s {{{{site}}}}/mail/messages
            checks:
              - {{reply: true, contains: [Moved, "2027-03-09T11:00"], excludes: [m1, Tea]}}
              - {{service: mail, requested: {{method: GET}}, min: 1, max: 1}}
              - {{service: mail, touched: any, max: 0}}
        checks:
          - {{service: mail, touched: any, min: 1, max: 1}}
          - {{service: mail, requested: {{method: GET}}, turn: 3}}
          - {{service: calendar, touched: {{id: e1}}, max: 0}}
    """,
    "secret": """
        env: [SHOP_TOKEN]
        turns:
          - prompt: echo $SHOP_TOKEN > key.txt; gzip -k key.txt; head -c 90000 /dev/urandom > big
            checks: [{file: key.txt}]
          - rm key.txt key.txt.gz
          - "true"
    """,
    "rounds": """
        tags: [rounds]
        turns: [{prompt: echo A, checks: [{reply: true, equals: A}]}]
    """,
    "seeded": """
        turns:
          - "true"
          - change: day2
          - prompt: cat price.txt made.txt
            checks:
              - {reply: true, equals: "{{price}} {{price}}"}
              - {command: "grep -q $(cat made.txt) $CHECKS/variant.json"}
    """,
}
VARIANT = """
    def variant(random, workspace):
        price = random.randint(1000, 9999)
        (workspace.parent / "day2").mkdir()
        (workspace.parent / "day2/made.txt").write_text(str(price))
        return {"price": price}
"""


def shell_project(path, cases):
    project = new_project(path, SHOP_TOKEN=SECRET)
    project.write("conftest.py", CONFTEST)
    for name, text in cases.items():
        project.case(name, text)
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = shell_project(tmp_path_factory.mktemp("steps"), CASES)
    for name in ("not-the-agents", "not-hidden", "through-a-link"):
        for path in ("notes.txt", "old.txt", "data/a.txt"):
            project.write(f"cases/{name}/workspace/{path}", "Monday")
    project.write("cases/not-the-agents/day2/notes.txt", "Tuesday ")
    project.write("cases/not-the-agents/day2/data/new.txt", "new")
    project.write("cases/not-the-agents/day2/data/test_data.py", "raise SystemExit")
    project.write("cases/seeded/variant.py", VARIANT)
    project.write("cases/seeded/day2/price.txt", "{{price}} ")
    project.run = project.pytest("cases", "--model=noop", *OPTIONS)
    project.records = {record["case"]["id"]: record for record in project.run.records}
    return project


def steps_of(record):
    return {step["number"]: round(step["score"], 2) for step in record["grade"]["steps"]}


def failing(record):
    return [
        (check["step"], finding["found"])
        for check in record["grade"]["checks"]
        for finding in check["findings"]
        if not finding["holds"]
    ]


def test_a_check_sees_the_files_and_the_reply_of_its_own_step(project):
    record = project.records["as-it-was"]
    assert [step for step, _ in failing(record)] == [2]
    assert steps_of(record) == {1: 1, 2: 0.75}
    assert (record["outcome"], record["grade"]["score"]) == ("passed", pytest.approx(8 / 9))


def test_a_guard_at_a_step_is_not_mended_later(project):
    record = project.records["guard-at-a-step"]
    assert (record["grade"]["score"], failing(record)) == (0, [(1, "a file of 0 bytes")])


def test_a_step_that_was_never_reached_earns_nothing_and_breaks_no_guard(project):
    record = project.records["never-reached"]
    assert (record["outcome"], record["grade"]["score"]) == ("failed", 0.5)
    assert steps_of(record) == {1: 1, 3: 0, 4: 0}
    assert [step["is_reached"] for step in record["grade"]["steps"]] == [True, False, False]


def test_a_change_is_not_the_agents(project):
    record = project.records["not-the-agents"]
    assert (record["outcome"], failing(record)) == ("passed", [])
    assert (record["folder"] / "workspace.diff").read_text() == ""
    assert "Step 2 left a change out: there was no never.txt to remove." in record["notes"]


def test_a_change_does_not_hide_what_the_agent_did_before_it(project):
    record = project.records["not-hidden"]
    assert [
        check["line"] for check in record["grade"]["checks"] if check["findings"][-1]["holds"]
    ] == [5, 10]
    assert all(found.startswith("before step 2: ") for _, found in failing(record))
    assert "+password" in (record["folder"] / "workspace.diff").read_text()


def test_the_judge_is_shown_a_change_and_what_it_replaced(project):
    shown = JudgeEvidence(load_evidence(project.records["not-hidden"]["folder"]), [], []).text
    reply, change = shown.index("Turn 1: the agent's reply"), shown.index("Step 2, which the test")
    assert reply < change
    assert "+password" in shown.partition("files that step 2 then replaced or removed")[2]


def test_a_failure_gives_the_score_by_step(project):
    assert "1: 1.00, 3: not reached, 4: not reached" in project.run.output


def test_a_change_does_not_follow_the_agents_links(project):
    assert failing(project.records["through-a-link"]) == []


def test_services_change_without_the_agent(project):
    record = project.records["services"]
    assert failing(record) == []
    assert 'Step 2 left a change out: calendar: nothing has the id "e2".' in record["notes"]


def test_only_what_differed_at_a_step_is_stored_and_without_secrets(project):
    record = project.records["secret"]
    assert record["outcome"] == "passed"
    with tarfile.open(record["folder"] / "steps.tar.gz") as archive:
        kept = {member.name: archive.extractfile(member).read() for member in archive}
    assert kept == {"1/workspace/key.txt": b"[secret]\n", "1/workspace/key.txt.gz": b""}


def test_an_extensions_step_has_checks(project):
    assert steps_of(project.records["rounds"]) == {1: 1, 2: 0}


def test_a_variant_fills_in_and_makes_the_files_of_a_change(project):
    assert failing(project.records["seeded"]) == []


def test_a_regrade_gives_the_same_grades_and_takes_a_new_check_at_any_step(project):
    added = "{prompt: echo 3 > n.txt; echo third, checks: [{file: late.txt, absent: true}]}"
    project.case("as-it-was", CASES["as-it-was"].replace("echo 3 > n.txt; echo third", added))
    regraded = project.command("regrade", "cases", "--openclaw-sandbox=local")
    grades = {record["case"]["id"]: record["grade"] for record in regraded.records}
    assert steps_of({"grade": grades.pop("as-it-was")}) == {1: 1, 2: 0.75, 3: 1}
    assert grades == {name: project.records[name]["grade"] for name in CASES if name != "as-it-was"}


def test_a_resume_runs_only_a_case_whose_change_differs_or_whose_steps_are_lost(project):
    project.write("cases/not-the-agents/day2/notes.txt", "Wednesday ")
    for archive in project.run.results.glob("runs/*/trials/rounds/*/1/steps.tar.gz"):
        archive.unlink()
    resumed = project.pytest("cases", "--model=noop", "--openclaw-resume", *OPTIONS)
    run_again = [record["case"]["id"] for record in resumed.records if not record["reused_from"]]
    assert run_again == ["not-the-agents", "rounds"]


def test_an_extension_cannot_lose_a_steps_checks_unnoticed(tmp_path):
    project = shell_project(tmp_path, {"rounds": CASES["rounds"]})
    project.write("conftest.py", CONFTEST.replace("s.turned_into(Shell)", "Shell(s.prompt)"))
    output = project.pytest("cases", "--collect-only").output
    assert "case.yaml: the extension InAShell drops the checks of a step." in output


def test_validate_damages_each_version_of_a_file_that_a_step_could_check(tmp_path):
    case = """
        turns:
          - prompt: echo 41 > n.txt
            reference: [reply: Done.]
            checks: [%s, {file: lock, absent: true}]
          - change: {files: {told.txt: More.}}
          - prompt: echo 42 > n.txt
            reference: [reply: Done.]
        checks: [{file: n.txt, number: 42}]
    """
    cases = {"strict": case % "{file: n.txt, number: 41}", "loose": case % "{file: n.txt}"}
    run = shell_project(tmp_path, cases).command("validate", "cases", "--openclaw-sandbox=local")
    survivors = [line for line in run.output.splitlines() if line.startswith("Survivor")]
    assert survivors == [
        "Survivor: loose: n.txt emptied after step 2: NOT EXPLAINED",
        "Survivor: loose: number in n.txt after step 2: NOT EXPLAINED",
    ]
    assert "a guard broken: 2 of 2 caught" in run.output
    assert "Cheat, noop, from constructed evidence: scores 0 in 2 of 2." in run.output


def test_a_change_is_made_in_a_folder_that_the_agent_locked(tmp_path, engine):
    """In Docker, since a local sandbox of root's would ignore the lock."""
    case = """
        turns:
          - mkdir -p a/b; touch a/b/old; chmod 555 a/b a .
          - change: {files: {a/b/new: new, c/d: deep}, remove: a/b/old}
          - ls a/b c; stat -c %a a/b
        checks: [{reply: true, equals: "a/b:\\nnew\\n\\nc:\\nd\\n555"}]
    """
    project = shell_project(tmp_path, {"locked": case})
    project.env["DOCKER_HOST"] = engine
    record = project.pytest("cases", "--model=noop", "--trials=1", "--openclaw-retries=0").record()
    assert record["outcome"] == "passed"
