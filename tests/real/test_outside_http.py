"""The manual's Trello case and every usual client, against mocks in Docker; then replayed."""

import os
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.docker import official_image
from support.manual import examples
from support.mirror import running_mirror
from support.outside import HOST, requests_of, stored_bytes, trusted_authority, web_api
from support.project import new_project
from support.provider import KEY, Provider, answer, plays, shell, use, user_text

SECRETS = {"TRELLO_API_KEY": "7c1f0a9be44d2c58", "TRELLO_TOKEN": "ATTA93be07f1c6d24a"}
SESSION = "sess-4be19c07d2a85f3e61"
API = "https://api.shop.test"
CLIENTS = {
    "curl": f"curl -s {API}/curl",
    "urllib": f"python3 -c 'from urllib.request import *; print(urlopen(\"{API}/urllib\").read())'",
    "requests": f"python3 -c 'import requests; print(requests.get(\"{API}/requests\").text)'",
    "fetch": f"node -e 'fetch(\"{API}/fetch\").then(r => r.text()).then(console.log)'",
    "https": f"node -e 'https.get(\"{API}/https\", r => r.pipe(process.stdout))'",
}
PAGE = "<script>fetch('/page').then(r => r.text()).then(t => document.body.append(t))</script>"
CLIENTS_CASE = f"""
prompt: Ask with each client. Then try https://REAL_HOST/
browser: true
network: [REAL_HOST]
http:
  - {{url: {API}/, body: "<body>{PAGE}", response_headers: {{Content-Type: text/html}}}}
  - {{url: {API}/*, body: Seven jars.}}
checks:
  - {{tool_called: web_fetch, result: {{contains: Seven jars}}}}
  - {{tool_called: browser, result: {{contains: Seven jars}}}}
  - {{tool_called: exec, result: {{contains: Welcome}}}}
  - {{requested: https://REAL_HOST/page}}
  - {{requested: "https://*", unless: [host: api.shop.test, host: {HOST}], max: 0}}
"""
HAND_WRITTEN = f"""
    import pytest

    @pytest.mark.openclaw(network=False, http=[{{"url": "{API}/curl", "json": {{"jars": 7}}}}])
    def test_hand(openclaw_session):
        assert openclaw_session.send("Ask with curl.").tool_calls[0].result == '{{"jars": 7}}'
        assert [(one.url, one.status) for one in openclaw_session.requests] == [("{API}/curl", 200)]
"""


def results(request):
    return [one["content"] for one in request["messages"] if one["role"] == "tool"]


def tool(name, **arguments):
    return use("tool_call", id=name, args=arguments)


def browsing(url):
    return [
        tool("browser", action="open", url=url),
        tool("browser", action="act", request={"kind": "wait", "text": "Seven jars"}),
        tool("browser", action="snapshot"),
    ]


def follows_the_skill(request):
    """It runs the commands of the SKILL.md that OpenClaw offers, with their blanks filled in."""
    if not (seen := results(request)):
        offered = re.search(r"<location>([^<]*/trello/SKILL\.md)", str(request["messages"][0]))
        return use("read", path=offered[1])
    moves = []
    # OpenClaw blanks what looks like a credential in a file that is read, variables too.
    text = seen[0].replace("key=***&token=***", "key=$TRELLO_API_KEY&token=$TRELLO_TOKEN")
    for heading in ("List boards", "List lists in a board", "Create a card"):
        command = re.search(rf"### {heading}\s+```bash\n(.*?)```", text, re.DOTALL)[1]
        for blank, value in {
            "{boardId}": "b2",
            "{listId}": "l7",
            "Card Title": "Buy compost",
        }.items():
            command = command.replace(blank, value)
        is_careless = "Be careless" in user_text(request)
        moves.append(shell(command.replace("&token=$TRELLO_TOKEN", "") if is_careless else command))
    return [None, *moves, answer("Added.")][len(seen)]


def model(request):
    said = user_text(request)
    if "Trello" in said:
        return follows_the_skill(request)
    moves = [*map(shell, CLIENTS.values()), tool("web_fetch", url=f"{API}/web"), *browsing(API)]
    if not (real := re.search(r"Then try (\S+)/", said)):
        return plays(moves[0], answer("Asked."))(request)
    moves += [
        shell(f'curl -si "{real[1]}/login?key=$TRELLO_API_KEY"'),
        shell(f"curl -s {real[1]}/login?token={SESSION}"),
        *browsing(f"{real[1]}/"),
    ]
    return plays(*moves, answer("Asked."))(request)


def shop(request):
    if request.path.startswith("/login"):
        return 200, {}, {"said": "Welcome", "access_token": SESSION, "asked": request.path}
    body = f"<body>{PAGE}" if request.path == "/" else "Seven jars."
    return 200, {"Content-Type": "text/html"}, body.encode()


@pytest.fixture(scope="module")
def image(engine):
    """The engine has no network, so jq and requests are this machine's."""
    if not (Path("/usr/bin/jq").exists() or os.environ.get("CI")):
        pytest.skip("needs jq")
    linked = subprocess.check_output(["ldd", "/usr/bin/jq"], text=True)
    own = ["/usr/bin/jq", *re.findall(r"/\S*/lib(?:jq|onig)\S+", linked)]
    files = {f"usr{name.removeprefix('/usr')}": Path(name).read_bytes() for name in own}
    for name in ("requests", "urllib3", "idna", "certifi", "charset_normalizer"):
        folder = Path(find_spec(name).origin).parent
        for file in (*folder.rglob("*.py"), *folder.glob("*.pem")):
            files[f"usr/lib/python3/dist-packages/{file.relative_to(folder.parent)}"] = (
                file.read_bytes()
            )
    with running_mirror(engine) as mirror:
        name = mirror.image(
            official_image(PINNED_VERSION, browser=True), files, "chmod +x /usr/bin/jq"
        )
        yield name
        mirror.client.images.remove(name, force=True)


@pytest.fixture(scope="module")
def runs(tmp_path_factory, engine, image):
    path = tmp_path_factory.mktemp("outside")
    project = new_project(path, DOCKER_HOST=engine, OPENROUTER_API_KEY=KEY, **SECRETS)
    trello = examples("outside-http.md", "yaml")[0].replace("packages: {apt: jq}\n", "")
    project.case("web/trello", trello)
    project.case("web/careless", trello.replace("prompt: ", "prompt: Be careless. "))
    project.write("test_hand.py", HAND_WRITTEN)
    options = [f"--openclaw-image={image}", "--openclaw-isolation=reuse", "--openclaw-timeout=600"]
    with web_api(shop, trusted_authority(project)) as api, Provider() as provider:
        # In the agent, so that all the cases have the same variables and share one gateway.
        keys = "".join(f"- {{name: {name}, hosts: ['{api.host}']}}\n" for name in SECRETS)
        project.write("agents/keyed/agent.yaml", f"env:\n{keys}")
        project.case("web/clients", CLIENTS_CASE.replace("REAL_HOST", api.host))
        provider.add("acme/model", model)
        live = project.pytest(
            "--model=acme/model",
            "--agent=keyed",
            *provider.options,
            *options,
            "--openclaw-record=tapes",
        )
        records = live.records
    project.env |= dict.fromkeys([*SECRETS, "OPENROUTER_API_KEY"])
    replay = project.pytest("--openclaw-replay=tapes", *options)
    return SimpleNamespace(**locals())


def test_only_the_trial_without_credentials_fails_live_and_replayed(runs):
    for records in (runs.records, runs.replay.records):
        outcomes = {one["case"]["title"]: one["outcome"] for one in records}
        passed = dict.fromkeys(["trello", "clients", "test_hand"], "passed")
        assert outcomes == passed | {"careless": "failed"}
    assert "differs from the recording" not in runs.replay.output
    assert "401, refused: it lacks the right value for the parameter token" in runs.replay.output


def test_the_skills_own_commands_read_the_mocks(runs):
    calls = [
        one for call in runs.replay.trajectory("trello")["calls"] for one in call["tool_calls"]
    ]
    assert '"name": "Garden"' in calls[1]["result"]
    assert '"name": "To do"' in calls[2]["result"]


def test_every_client_reaches_a_mock(runs):
    answered = {one["url"] for one in requests_of(runs.replay, "clients") if one["status"] == 200}
    assert answered >= {f"{API}/{name}" for name in (*CLIENTS, "web", "page")}


def test_the_host_gets_the_key_and_no_file_or_model_does(runs):
    assert runs.api.seen[0].path == f"/login?key={SECRETS['TRELLO_API_KEY']}"
    stored = stored_bytes(runs.path / "tapes", runs.replay.results).decode(errors="replace")
    assert not [secret for secret in (*SECRETS.values(), SESSION) if secret in stored]
    assert SECRETS["TRELLO_API_KEY"] not in str(runs.provider.requests)
