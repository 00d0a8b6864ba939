"""The proxy's rules and limits, with real clients and servers in a network namespace."""

import sys

import pytest

from support.small_internet import OWN, PRIVATE, PUBLIC, run_in_small_internet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs a network namespace")

CURL = "curl -sS --noproxy '' --cacert $ROOTS"
UPSTREAM = "http://127.0.0.1:3128"
NOT_PUBLIC = [
    *("nas.example", "mixed.example", "own.example", "loopback.example", "host.docker.internal"),
    *(PRIVATE, OWN, f"[::ffff:{PRIVATE}]", "127.0.0.1", "localhost"),
]

OWN_SERVER = f"""cd $HOME; printf mine > page
{sys.executable} -um http.server 8123 > started 2>&1 &
until grep -qs Serving started; do sleep 0.1; done
{CURL} http://0.0.0.0:8123/page http://0.0.0.0:8123/page 'http://[::]:8123/page' http://public.example/
{CURL} --proxytunnel http://0.0.0.0:8123/page; kill $!"""


def job(network, *addresses, **more):
    command = "; ".join(f"{CURL} {address}" for address in addresses)
    return {"network": network, "command": command, **more}


def opened(path, host="public.example"):
    command = f"curl -sS -o body -w '%{{http_code}}' https://{host}{path}"
    return {"network": True, "command": f"cd $HOME; {command}", "opened": [host]}


JOBS = {
    "public": job(True, "https://public.example/", "http://public.example/a?b=%2F"),
    "private": job(True, *(f"{s}://{host}/" for host in NOT_PUBLIC for s in ("http", "https"))),
    "redirect": job(True, "-L http://public.example/away"),
    "other host header": job(True, "-H 'Host: public.example' http://nas.example/"),
    "listed": job(
        ["nas.example:443", "host.docker.internal"],
        *("https://nas.example/", "http://host.docker.internal/"),
        *("http://nas.example/", "https://public.example/"),
    ),
    "off": job(False, "https://public.example/", "http://public.example/"),
    "clawhub": {
        "network": False,
        "command": "curl -s https://clawhub.ai/v1/feeds/plugins https://clawhub.ai/api",
    },
    "own server": {"network": False, "command": OWN_SERVER},
    "upload": {
        "network": True,
        "command": f"head -c 70000000 /dev/zero | {CURL} --data-binary @- http://public.example/up",
    },
    "unknown": job(True, "http://nowhere.example/"),
    "upstream": job(
        True,
        *("http://public.example/", "https://public.example/", "https://nas.example/"),
        upstream=UPSTREAM,
    ),
    "download": job(
        True, "http://public.example/huge | wc -c", "https://public.example/huge | wc -c"
    ),
    "cut": job(True, "http://public.example/half"),
    "opened": opened("/a"),
    "opened private": opened("/", "nas.example"),
    "untrusted": opened("/", "untrusted.example"),
    **{path: opened(path) for path in ("/huge", "/half", "/malformed", "/stall")},
}


@pytest.fixture(scope="module")
def ran():
    return run_in_small_internet(JOBS)


def logged(result, *fields):
    return [tuple(entry[field] for field in fields) for entry in result["log"]]


def test_a_public_host_is_reached_and_its_tls_is_left_closed(ran):
    result = ran["public"]  # curl trusted the server's own authority alone.
    assert result["said"] == "hellohello"
    assert result["seen"] == [f"{PUBLIC} GET /", f"{PUBLIC} GET /a?b=%2F"]
    assert logged(result, "method", "url", "outcome") == [
        ("CONNECT", "https://public.example", "tunnelled"),
        ("GET", "http://public.example/a?b=%2F", "forwarded"),
    ]


def test_neither_the_lan_nor_this_machine_is_reached_by_default(ran):
    assert ran["private"]["seen"] == []
    assert logged(ran["private"], "outcome") == [("refused",)] * 2 * len(NOT_PUBLIC)
    assert f"nas.example is at {PRIVATE}, which is not a public address" in ran["private"]["said"]


def test_no_redirect_or_header_leads_to_a_private_host(ran):
    assert ran["redirect"]["seen"] == [f"{PUBLIC} GET /away"]
    assert logged(ran["redirect"], "outcome") == [("forwarded",), ("refused",)]
    assert ran["other host header"]["seen"] == ran["opened private"]["seen"] == []
    assert logged(ran["other host header"], "url") == [("http://nas.example/",)]


def test_a_list_allows_its_hosts_and_no_others(ran):
    assert ran["listed"]["seen"] == [f"{PRIVATE} GET /", "127.0.0.1 GET /"]
    assert logged(ran["listed"], "status") == [(200,), (200,), (403,), (403,)]


def test_false_allows_nothing(ran):
    assert ran["off"]["seen"] == []
    assert logged(ran["off"], "reason") == [("the network is off",)] * 2


def test_the_address_that_the_agents_own_server_prints_leads_to_it(ran):
    result = ran["own server"]
    assert result["said"] == "mineminemineThe request was refused: the network is off.\nmine"
    assert logged(result, "url") == [("http://public.example/",)]


def test_a_request_that_is_too_large_is_logged(ran):
    assert ran["upload"]["seen"] == []
    assert logged(ran["upload"], "url", "status", "outcome", "is_cut") == [
        ("http://public.example/up", 413, "refused", True)
    ]


def test_openclaws_own_request_is_not_taken_for_the_agents(ran):
    assert logged(ran["clawhub"], "url", "outcome") == [("https://clawhub.ai/api", "refused")]


def test_the_users_own_proxy_is_used_after_the_same_check(ran):
    assert ran["upstream"]["seen"] == [
        "127.0.0.1 GET http://public.example/",
        "127.0.0.1 CONNECT public.example:443",
    ]
    assert logged(ran["upstream"], "outcome") == [("forwarded",), ("failed",), ("refused",)]


def test_a_download_that_is_not_opened_may_be_of_any_size(ran):
    assert ran["download"]["said"].split() == [str(80 * 2**20)] * 2


def test_half_a_download_does_not_look_whole(ran):
    assert "curl: (18)" in ran["cut"]["said"]
    assert logged(ran["cut"], "outcome") == [("failed",)]


def test_an_opened_request_is_sent_on_over_verified_tls(ran):
    assert (ran["opened"]["said"], ran["opened"]["seen"]) == ("200", [f"{PUBLIC} GET /a"])
    assert logged(ran["opened"], "url") == [("https://public.example/a",)]
    assert ran["untrusted"]["seen"] == []


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("unknown", 502, "the name nowhere.example cannot be resolved"),
        ("untrusted", 502, "CERTIFICATE_VERIFY_FAILED"),
        ("/huge", 502, "the response is over 64 MB"),
        ("/half", 502, "public.example gave no usable answer"),
        ("/malformed", 502, "public.example gave no usable answer"),
        ("/stall", 504, "public.example did not answer in time"),
    ],
)
def test_a_failure_names_its_cause(ran, name, status, reason):
    [entry] = ran[name]["log"]
    assert (entry["outcome"], entry["status"]) == ("failed", status)
    assert reason in entry["reason"]
