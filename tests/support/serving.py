"""A case's services without OpenClaw: the test makes the agent's requests."""

import json
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from pathlib import Path

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.scoring import run_checks, score
from pytest_openclaw.network.servers import SiteServer
from pytest_openclaw.network.site import RunningServices
from support.evidence import evidence, tree

OFFICE = """
turns: [One, Two]
judge: It is right.
services:
  now: 2027-03-08T09:00
  page_size: 2
  mail:
    messages:
      - {from: ana@example.org, date: 2027-03-01T10:00, subject: Rent, body: It is due.}
      - {from: bo@example.org, date: 2027-03-03 10:00, subject: Keys, folder: archive}
      - {from: ana@example.org, date: 2027-03-02T10:00, subject: Rent again}
  calendar:
    events:
      - {title: Vet, start: 2027-03-10T23:00, end: 2027-03-11T01:00, organiser: bo@example.org}
      - {title: Gym, start: 2027-03-09T07:00, end: 2027-03-09T08:00}
  web:
    menu:
      records: [{dish: Soup, price: 4.50}]
    tables:
      methods: [GET, POST, PATCH, DELETE]
      required: [time, name]
      unique: time
      records: [{id: B-0099, time: "19:00", name: Ola}]
"""


@dataclass
class Response:
    status: int
    text: str
    headers: dict

    @property
    def data(self):
        return json.loads(self.text)

    @property
    def ids(self):
        return [item["id"] for item in self.data["items"]]


def case_from(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "case.yaml").write_text(text)
    return load_case(folder / "case.yaml", BUILT_IN)


class Serving:
    def __init__(self, folder, case, pages=None):
        self.case = load_case(case, BUILT_IN) if isinstance(case, Path) else case_from(folder, case)
        self.turn = 1
        self.site = SiteServer()
        self.site.files = tree(pages or {})
        self.site.services = RunningServices(self.case.services, lambda: self.turn)
        self._port = wait_for(self.site.start())

    def __call__(self, request, body=None, **headers):
        """A mapping is sent as JSON, and text as curl would send it."""
        body = json.dumps(body) if isinstance(body, dict) else body
        headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
        connection = HTTPConnection("127.0.0.1", self._port)
        try:
            sent = body.encode() if isinstance(body, str) else body
            connection.request(*request.split(" "), sent, headers)
            answer = connection.getresponse()
            return Response(answer.status, answer.read().decode(), dict(answer.headers))
        finally:
            connection.close()

    @property
    def history(self):
        return self.site.services.history()

    def evidence(self, reply=("Done.", "Done.")):
        seed = self.case.read_seed()
        return replace(evidence(reply=reply), seed=seed, workspace=seed, services=self.history)

    def grade(self, left=None, backend=None):
        code = CodeRunner(backend)
        subject = Subject(left or self.evidence(), self.case.path.parent, code)
        return score(run_checks(self.case.checks, self.case.path, subject), None)

    def close(self):
        wait_for(self.site.close())
