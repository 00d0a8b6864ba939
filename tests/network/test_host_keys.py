"""Keys with `hosts`, sent by curl in a local sandbox to servers that the test starts."""

import base64
import gzip
import html
import json
from types import SimpleNamespace
from urllib.parse import parse_qs, quote, quote_plus, urlsplit

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.http import HttpResponse
from pytest_openclaw.network.keys import placeholder, without_keys
from support.collecting import loaded, refusal
from support.outside import (
    reply_of,
    requests_of,
    script_case,
    scripted_project,
    stored_bytes,
    trusted_authority,
    web_api,
)

SECRET = "k7Qz/4f9+Lm2xW8vR1tY=="
PLACEHOLDER = placeholder("SHOP")  # A name that does not look like a secret's.
SENDS = 'curl -sL -H "X-Key: $SHOP"'


def echo(request):
    if request.path.startswith("/to/"):
        return 302, {"Location": f"https://{request.path[4:]}"}, b""
    if request.path == "/packed":
        return 200, {"Content-Encoding": "x-own"}, request.headers["X-Key"][::-1].encode()
    said = f"{request.path}\n{request.headers}"
    body = said + json.dumps(said).replace("/", "\\/") + base64.b64encode(said.encode()).decode()
    headers = {"Content-Encoding": "gzip", "X-Echo": request.headers["X-Key"] or ""}
    return 200, headers, gzip.compress(body.encode())


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = scripted_project(tmp_path_factory.mktemp("keys"), SHOP=f"{SECRET}\n", SHORT="abc")
    authority = trusted_authority(project)
    with (
        web_api(echo, authority) as shop,
        web_api(echo, authority) as other,
        web_api(echo, trustme.CA()) as impostor,
        web_api(echo) as plain,
    ):
        hosts = [shop.host, impostor.host, plain.host]
        keys = {"env": [{"name": "SHOP", "hosts": hosts}], "network": [*hosts, other.host]}
        scripts = {
            "echo": f'{SENDS} -i -u "ann:$SHOP" -d "k=$SHOP" "{shop.url}/$SHOP?k=$SHOP" | tee a',
            "redirect": f'{SENDS} -k "{shop.url}/to/{other.host}/?k=$SHOP"',
            "impostor": f"{SENDS} {impostor.url}",
            "packed": f"{SENDS} {shop.url}/packed",
            "plain": f"{SENDS} {plain.url}",
        }
        for name, script in scripts.items():
            script_case(project, name, script, **keys)
        script_case(project, "env", "env", [{"command": "env", "contains": "PATH"}], **keys)
        unset = [{"name": "UNSET_KEY", "hosts": [shop.host]}]
        script_case(project, "unset", "true", env=unset, network=[shop.host])
        result = project.pytest("-rs")
        yield SimpleNamespace(**locals())


def test_the_key_is_put_in_headers_and_the_query_only(ran):
    [seen] = [one for one in ran.shop.seen if one.method == "POST"]
    assert seen.headers["X-Key"] == SECRET
    assert base64.b64decode(seen.headers["Authorization"][6:]).decode() == f"ann:{SECRET}"
    assert parse_qs(urlsplit(seen.path).query) == {"k": [SECRET]}
    assert (urlsplit(seen.path).path, seen.body) == (f"/{PLACEHOLDER}", f"k={PLACEHOLDER}")


def test_what_comes_back_has_the_placeholder(ran):
    """The agent's own view is tested, since the stored reply would be masked in any case."""
    reply = reply_of(ran.result, "echo")
    basic = base64.b64encode(f"ann:{PLACEHOLDER}".encode()).decode()
    for echoed in (f"x-echo: {PLACEHOLDER}", f"?k={PLACEHOLDER}\n", f"Basic {basic}"):
        assert echoed in reply
    assert f"X-Key: {PLACEHOLDER}\\n" in reply


def test_a_body_that_cannot_be_searched_is_withheld(ran):
    assert (
        reply_of(ran.result, "packed")
        == "The request failed: the response is in the encoding x-own.\n"
    )


def test_a_redirect_to_another_host_carries_no_key(ran):
    [seen] = ran.other.seen
    assert (seen.headers["X-Key"], seen.path) == (PLACEHOLDER, f"/?k={PLACEHOLDER}")


def test_a_key_needs_verified_tls(ran):
    assert not ran.impostor.seen + ran.plain.seen
    assert "CERTIFICATE_VERIFY_FAILED" in requests_of(ran.result, "impostor")[0]["reason"]
    assert requests_of(ran.result, "plain")[0]["reason"] == "SHOP is sent only over HTTPS"


def test_no_sandbox_and_no_file_holds_the_key(ran):
    assert f"SHOP={PLACEHOLDER}" in reply_of(ran.result, "env")
    assert "[secret]" not in json.dumps(ran.result.record("/env")["grade"])
    assert b"Lm2xW8vR1tY" not in stored_bytes(ran.result.results)


def test_a_key_that_would_be_sent_must_be_set_and_long_enough_to_mask(ran):
    assert ran.result.junit_outcomes["unset[reference-trial1]"] == "skipped"
    assert "it needs the variable UNSET_KEY" in ran.result.output
    script_case(
        ran.project, "short", "true", env=[{"name": "SHORT", "hosts": "a.test"}], network=["a.test"]
    )
    assert "SHORT has under 8" in ran.project.pytest("--openclaw-dry", "-k", "short").output


@given(st.text("aZ9/+= &<\"'\\é", max_size=8), st.binary(max_size=3))
def test_no_usual_encoding_of_a_key_comes_back(middle, before):
    key = f"Xk29{middle}Qw71Zp"
    lower = "".join(c if c.isascii() and c.isalnum() else quote(c, safe="").lower() for c in key)
    forms = [key, quote(key), quote_plus(key), quote(quote(key, safe="")), lower, html.escape(key)]
    forms += [json.dumps(key), json.dumps(key).replace("/", "\\/"), json.dumps(json.dumps(key))]
    for form in forms:
        body = without_keys(HttpResponse(200, body=form.encode()), {"K": key}, []).body
        assert placeholder("K").encode() in body
    encoded = HttpResponse(200, body=base64.b64encode(before + key.encode()))
    assert b"[secret]" in without_keys(encoded, {"K": key}, []).body


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("{name: KEY}", "hosts is missing"),
        ("{name: KEY, hosts: []}", "hosts is empty"),
        ("{name: KEY, hosts: [https://a.test]}", "is not a host such as"),
        ("{name: KEY, hosts: ['*']}", "is not a host such as"),
        ("{name: KEY, host: a.test}", "Did you mean 'hosts'"),
        ("{name: sk-live-4f9, hosts: a.test}", "not a value"),
    ],
)
def test_a_wrong_key_is_refused_at_its_line(project, entry, said):
    problem = refusal(loaded, project, f"prompt: Hi.\njudge: Right.\nenv:\n  - {entry}\n")
    assert said in problem
    assert "case.yaml:4:" in problem
