"""What an agent in Docker can reach, and what of that becomes evidence. One gateway plays all."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.project import new_project

pytestmark = pytest.mark.real

# http.client takes no notice of the proxy variables.
IGNORING_THE_PROXY = (
    "python3 -c \"import http.client as h; c = h.HTTPConnection('a.example'); "
    "c.request('GET', '/'); print(c.getresponse().read())\""
)
MAIL = {
    "mail": {
        "messages": [{"from": "ana@example.org", "date": "2027-03-01T10:00", "subject": "Rent"}]
    }
}


class Home(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"the lights are on")

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def home():
    with ThreadingHTTPServer(("127.0.0.1", 0), Home) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def run(tmp_path_factory, engine, home):
    project = new_project(tmp_path_factory.mktemp("network"), DOCKER_HOST=engine)
    host = f"host.docker.internal:{home.server_port}"

    def case(name, move, checks=({"reply": True, "contains": "Done"},), **keys):
        moves = [move, {"reply": "Done."}]
        project.case(
            name, json.dumps({"prompt": "Go.", "checks": checks, "reference": moves, **keys})
        )

    def curl(path):
        return f"curl -sS http://{host}{path}"

    from_a_check = [{"command": curl("/check"), "contains": "lights"}]
    case("a-listed", {"exec": {"command": curl("/listed")}}, from_a_check, network=[host])
    case("b-default", {"exec": {"command": f"{curl('/default')}; ls /sys/class/net"}})
    case("c-off", {"exec": {"command": IGNORING_THE_PROXY}}, network=False)
    fetch = {"web_fetch": {"url": "{{site}}/mail/messages"}}
    case("d-services", fetch, network=False, services={"now": "2027-03-08T09:00", **MAIL})
    return project.pytest("cases", "--openclaw-sandbox=docker")


def result(run, case):
    return run.trajectory(case)["calls"][0]["tool_calls"][0]["result"]


def requests(run, case):
    log = json.loads((run.record(case)["folder"] / "requests.json").read_text())
    return [(entry["turn"], entry["url"], entry["outcome"]) for entry in log["entries"]]


def test_only_a_case_that_lists_this_machine_reaches_it(run, home):
    assert (run.code, home.asked) == (0, ["/listed", "/check"])
    assert result(run, "listed") == "the lights are on"
    assert "is not a public address" in result(run, "default")


def test_the_container_has_no_other_way_out(run):
    assert "eth" not in result(run, "default").partition("\n")[2]


def test_each_trial_has_its_own_requests_and_refusals(run, home):
    host = f"http://host.docker.internal:{home.server_port}"
    assert requests(run, "listed") == [(1, f"{host}/listed", "forwarded")]
    assert requests(run, "default") == [(1, f"{host}/default", "refused")]


def test_a_program_that_ignores_the_variables_meets_the_proxy_too(run):
    assert "the network is off" in result(run, "off")
    assert requests(run, "off") == [(1, "http://a.example", "refused")]


def test_web_fetch_reaches_the_services(run):
    assert "ana@example.org" in result(run, "services")
