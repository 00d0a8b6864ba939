"""The controller's desk and a worker's view of it, joined in this process by a real channel."""

import threading
from types import SimpleNamespace

import execnet
import pytest

from pytest_openclaw.core.errors import NotRun, TrialError
from pytest_openclaw.core.record import Slot
from pytest_openclaw.network.ledger import LedgerLine, RunStopped
from pytest_openclaw.run.history import HistoryQuery
from pytest_openclaw.run.options import parse_options
from pytest_openclaw.run.remote import ControllerLink, RemoteRun, WorkerRequestHandler, serve
from pytest_openclaw.run.run import Run
from support.records import billed, record

RECORD = record("x", "a", 1)
SLOT = RECORD.slot.model_dump_json()
# Joins two channels of the far end, so that both of their near ends are here.
_LOOP = """
one, other = channel.receive()
one.setcallback(lambda m: other.send(m) if m else other.close(), endmarker=None)
other.setcallback(lambda m: one.send(m) if m else one.close(), endmarker=None)
channel.receive()
"""


@pytest.fixture(scope="module")
def gateway():
    group = execnet.Group()
    yield group.makegateway("popen")
    group.terminate(timeout=1)


@pytest.fixture
def run(tmp_path):
    run = Run("now", parse_options({"out": tmp_path / "out"}, tmp_path), print, keeps_files=True)
    run.folder.path.mkdir(parents=True)
    return run


@pytest.fixture
def connect(run, gateway, tmp_path):
    desk, open_channels = WorkerRequestHandler(run), []

    def worker(name):
        near, far, loop = gateway.newchannel(), gateway.newchannel(), gateway.remote_exec(_LOOP)
        loop.send((near, far))
        open_channels.append(loop)
        serve(near, lambda request, arguments: desk.answer(name, request, arguments))
        link = ControllerLink(far)
        link.ask("history", HistoryQuery(slots=[RECORD.slot]).model_dump_json())
        return RemoteRun("now", run.options, link, tmp_path / name), near

    return worker


def test_all_machines_spend_from_one_cap(run, connect):
    one, two = (connect(name)[0].folder.ledger(cap=10, spent_before=2) for name in ("one", "two"))
    one.add(LedgerLine(usage=billed(7)))
    two.check_funds()
    one.add(LedgerLine(usage=billed(1)))
    with pytest.raises(NotRun, match=r"budget of \$10.00 is spent"):
        two.check_funds()
    assert run.folder.spent().cost == 8


def test_one_workers_stop_reaches_the_others(run, connect):
    connect("one")[0].ledger.stop("the key is refused")
    assert connect("two")[0].ledger.stop_reason == run.ledger.stop_reason == "the key is refused"


def test_a_worker_that_has_lost_the_controller_spends_nothing(connect):
    worker, channel = connect("one")
    channel.close()
    with pytest.raises(RunStopped):
        worker.ledger.check_funds()
    with pytest.raises(TrialError, match="connection to the controller is lost"):
        worker.ledger.add(LedgerLine(usage=billed(1)))


def test_evidence_arrives_with_the_record_and_leaves_the_worker(run, connect):
    worker, _ = connect("one")
    here, there = worker.folder.trial(RECORD.slot), run.folder.trial(RECORD.slot)
    (here / "outputs").mkdir(parents=True)
    (here / "outputs/größe.bin").write_bytes(content := bytes(range(256)) * 4096)
    worker.folder.save_record(RECORD.slot, RECORD)
    assert run.folder.record(RECORD.slot) == RECORD
    assert (there / "outputs/größe.bin").read_bytes() == content
    (here / "from-a-hook.txt").write_text("late")
    worker.hand_over(RECORD.slot)
    assert ((there / "from-a-hook.txt").read_text(), here.exists()) == ("late", False)


@pytest.mark.parametrize(
    ("request_", "arguments", "said"),
    [
        ("file", (SLOT, b"../../up", b""), "not a name inside"),
        ("file", (SLOT, b"TOP/absolute", b""), "not a name inside"),
        ("file", (SLOT, b"", b""), "not a name inside"),
        ("file", (Slot(case="..", contestant="x", trial=1).model_dump_json(), b"a", b""), "not in"),
        ("file", (SLOT, b"trial.json", record("y", "a", 1).model_dump_json().encode()), "another"),
        ("recording", (SLOT, b"{}"), "does not record"),
        ("stored_files", ("../..", SLOT), "not an earlier run"),
        ("stored_manifest", ("now",), "not an earlier run"),
    ],
)
def test_what_a_worker_sends_is_no_path(tmp_path, connect, request_, arguments, said):
    top = bytes(tmp_path)
    arguments = [one.replace(b"TOP", top) if type(one) is bytes else one for one in arguments]
    with pytest.raises(OSError, match=said):
        connect("one")[0].link.ask(request_, *arguments)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_results_that_the_controller_cannot_write_stop_every_machine(run, connect):
    (run.folder.path / "trials").write_text("In the way.")
    with pytest.raises(OSError, match="the controller says"):
        connect("one")[0].folder.save_record(RECORD.slot, RECORD)
    assert "Cannot write" in connect("two")[0].ledger.stop_reason


def test_a_message_can_be_sent_while_another_is_being_written():
    written = []

    def write(data):
        if data == b"outer":
            stream.write(b"a channel was collected")
        written.append(data)

    stream = SimpleNamespace(write=write)
    ControllerLink(SimpleNamespace(gateway=SimpleNamespace(_io=stream)))
    writer = threading.Thread(target=stream.write, args=[b"outer"], daemon=True)
    writer.start()
    writer.join(60)
    assert written == [b"a channel was collected", b"outer"]
