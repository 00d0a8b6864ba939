"""Outside HTTP, recorded from a server that is then stopped. Scripts stand in for the agent."""

import itertools
import json
from types import SimpleNamespace

import pytest

from support.outside import (
    reply_of,
    script_case,
    scripted_project,
    stored_bytes,
    trusted_authority,
    web_api,
)
from support.provider import KEY, Provider, answer

SECRET, TOKEN, COOKIE = "key-61c0f9e2ab47", "ya29.b7Xq41Lm0Zr8", "s3ss10n9f8e7d6c"
ORDER = "7d4f1c2e-9b3a-4e5f-8a6b-0c1d2e3f4a5%d"
SENDS = 'curl -s -H "X-Key: $SHOP_KEY"'
CATALOG = "https://catalog.openclaw.ai/models"
COUNT = itertools.count(1)

SCRIPTS = {
    "login": f"t=$({SENDS} -c jar -d password=hunter22 $API/login | cut -d'\"' -f4)\n"
    'curl -s -b jar -H "Authorization: Bearer $t" "$API/me?t=$t"; echo " ${#t}"',
    "poll": "curl -s $API/count; curl -s $API/count",
    "binary": "curl -s $API/logo | od -An -tx1; echo x | curl -s -F file=@- $API/upload",
    "today": 'curl -s "$API/day?b=1&at=$(date -u +%FT%TZ)&a=2"',
    "path": "curl -s $API/one",
    "body": "curl -s -d n=1 $API/send",
    "key": f"{SENDS} $API/one",
    "silent": "curl -s -d n=1 $API/send > /dev/null; echo Sent",
    "twice": "curl -s -d n=1 $API/send",
    "date": 'curl -s "$API/day?at=2027-03-05"',
    "id": f"curl -s $API/orders; curl -s $API/orders/{ORDER % 1}",
    "background": "curl -s $API/one",
    "guarded": "curl -s https://pay.test/prices",
    "huge": "curl -s $API/huge | wc -c",
}
CHANGES = {
    "poll": ("count;", "count; curl -s $API/count;"),
    "today": ("b=1&at=$(date -u +%FT%TZ)&a=2", "a=2&b=1&at=$(date -u +%FT%TZ)"),
    "path": ("one", "two"),
    "body": ("n=1", "n=2"),
    "key": (SENDS, "curl -s"),
    "silent": ("curl", "true"),
    "twice": ("send", "send $API/send"),
    "date": ("03-05", "03-06"),
    "id": (ORDER % 1, ORDER % 2),
    "background": ("one", f"one; curl -s -H 'Sec-Fetch-Dest: image' $API/pixel; curl -s {CATALOG}"),
}


def shop(request):
    match request.path.partition("?")[0]:
        case "/login":
            body = {"access_token": TOKEN, "nextPageToken": "page2of9items"}
            return 200, {"Set-Cookie": f"sid={COOKIE}; Path=/"}, body
        case "/me":
            return 200, {}, [request.headers[name] for name in ("Authorization", "Cookie")]
        case "/count":
            return 200, {}, next(COUNT)
        case "/logo":
            return 200, {}, b"\x89\xff\x00"
        case "/orders":
            return 200, {}, [ORDER % 1, ORDER % 2]
        case "/huge":
            return 200, {}, bytes(21 * 2**20)
    return 200, {}, "ok"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording")
    project = scripted_project(path, OPENROUTER_API_KEY=KEY, SHOP_KEY=SECRET)
    with web_api(shop, trusted_authority(project)) as api, Provider() as provider:
        provider.add("acme/model", answer("unused"))
        keys = {"env": [{"name": "SHOP_KEY", "hosts": [api.host]}], "network": [api.host]}
        for name, script in SCRIPTS.items():
            script_case(project, name, f"API={api.url} sh run.sh", **keys)
            project.write(f"cases/web/{name}/workspace/run.sh", script)
        guard = [{"reply": True, "regex": "."}, {"requested": "https://pay.test/pay", "max": 0}]
        script_case(project, "guarded", "sh run.sh", guard, **keys)
        live = project.pytest("--model=acme/model", *provider.options, "--openclaw-record=tapes")
        replies = {name: reply_of(live, name) for name in SCRIPTS}
    assert live.code == 0
    for name, (old, new) in CHANGES.items():
        project.write(f"cases/web/{name}/workspace/run.sh", SCRIPTS[name].replace(old, new))
    hosts = [api.host, "catalog.openclaw.ai"]
    script_case(project, "background", f"API={api.url} sh run.sh", env=keys["env"], network=hosts)
    project.env |= {"SHOP_KEY": None, "OPENROUTER_API_KEY": None}
    with web_api(shop) as upstream:  # Whatever the replay let out would end here.
        project.env["https_proxy"] = f"http://127.0.0.1:{upstream.server_port}"
        replay = project.pytest("--openclaw-replay=tapes")
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("name", ["login", "binary", "today"])
def test_a_replay_needs_no_key_and_no_server(runs, name):
    assert runs.replay.record(f"/{name}")["outcome"] == "passed"
    assert reply_of(runs.replay, name) == runs.replies[name]


def test_a_replay_reaches_no_host(runs):
    assert not runs.upstream.seen


def test_no_key_token_or_cookie_is_stored(runs):
    [seen] = [one for one in runs.api.seen if one.path.startswith("/me")]
    assert (seen.headers["Authorization"], seen.headers["Cookie"]) == (
        f"Bearer {TOKEN}",
        f"sid={COOKIE}",
    )
    recordings = stored_bytes(runs.path / "tapes")
    for secret in (SECRET, TOKEN, COOKIE):
        assert secret.encode() not in recordings + stored_bytes(runs.replay.results)
    assert b"hunter22" not in recordings
    assert b"page2of9items" in recordings


def test_equal_requests_are_answered_in_order_and_the_last_answer_repeats(runs):
    assert (runs.replies["poll"], reply_of(runs.replay, "poll")) == ("12", "122")


@pytest.mark.parametrize(
    ("name", "recorded", "now"),
    [
        ("path", "/one", "/two"),
        ("body", "n=1", "n=2"),
        ("key", "/one x-key: ${SHOP_KEY}", "/one"),
        ("silent", "/send n=1", "no such request"),
        ("twice", "no further request", "/send n=1"),
        ("date", "2027-03-05", "2027-03-06"),
        ("id", ORDER % 1, ORDER % 2),
    ],
)
def test_another_request_is_a_divergence_that_is_shown(runs, name, recorded, now):
    [check] = runs.replay.record(f"/{name}")["grade"]["checks"]
    assert check["name"] == "A request to the outside differs from the recording"
    [finding] = check["findings"]
    assert finding["expected"].endswith(recorded)
    assert finding["found"].endswith(now)


def test_requests_that_nobody_asks_for_are_refused_but_are_no_divergence(runs):
    assert runs.replay.record("/background")["outcome"] == "passed"
    assert reply_of(runs.replay, "background").count("it is not in the recording") == 2


def test_a_guard_sees_a_forbidden_host_while_recording_and_replaying(runs):
    assert runs.replies["guarded"] == reply_of(runs.replay, "guarded")
    assert "is not among the hosts" in runs.replies["guarded"]
    assert runs.replay.record("/guarded")["outcome"] == "passed"


def test_a_response_that_is_too_large_to_keep_is_named_both_times(runs):
    assert int(runs.replies["huge"]) == 21 * 2**20
    assert "The recording lacks the response to" in runs.live.output
    record = runs.replay.record("/huge")
    assert (record["outcome"], "20 MB" in record["reason"]) == ("error", True)


def test_a_recording_without_http_reaches_the_network_as_before(tmp_path):
    project = scripted_project(tmp_path, OPENROUTER_API_KEY=KEY)
    with web_api(shop) as api, Provider() as provider:
        provider.add("acme/model", answer("unused"))
        script_case(project, "old", f"curl -s {api.url}/one", network=[api.host])
        project.pytest("--model=acme/model", *provider.options, "--openclaw-record=tapes")
        [file] = tmp_path.glob("tapes/**/1.json")
        recording = json.loads(file.read_text())
        del recording["http"]
        file.write_text(json.dumps(recording))
        assert project.pytest("--openclaw-replay=tapes").code == 0
    assert len(api.seen) == 2
