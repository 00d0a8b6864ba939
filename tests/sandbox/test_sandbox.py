"""Sandboxes of both kinds, without a gateway in them."""

import hashlib
import subprocess
import sys
from pathlib import Path

import docker
import httpx2
import psutil
import pytest

from pytest_openclaw import Entry, LocalBackend
from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.workspace import FOLDER, Gaps
from pytest_openclaw.network.servers import SiteServer
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox import snapshot
from pytest_openclaw.sandbox.docker import DockerBackend, official_image
from pytest_openclaw.sandbox.sandbox import MAX_OUTPUT_BYTES, Sandbox
from support.leftovers import wait_until

DETACH = "sleep 901 >/dev/null 2>&1 &"


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.real)])
def backend(request):
    if request.param == "local":
        return LocalBackend(PINNED_VERSION, print)
    client = docker.DockerClient(request.getfixturevalue("engine"))
    return DockerBackend(client, official_image(PINNED_VERSION, browser=False), 1024, print)


@pytest.fixture
def sandbox(backend):
    running = wait_for(Sandbox.start(backend, network=False))
    yield running
    wait_for(running.close())


def sh(sandbox, script, **options):
    return wait_for(sandbox.run(["sh", "-c", script], cwd=sandbox.workspace, **options))


def test_a_workspace_goes_in_and_comes_out_the_same(sandbox):
    tree = {
        "a b": FOLDER,
        "a b/café.sh": Entry("file", b"echo ran", executable=True),
        "empty": Entry("file"),
        "large": Entry("file", bytes(range(256)) * 20_000),
        "link": Entry("link", note="a b/café.sh"),
    }
    wait_for(sandbox.put("workspace", tree))
    assert sh(sandbox, "./link").stdout == "ran\n"
    assert wait_for(sandbox.snapshot()) == (tree, Gaps())


def test_a_workspace_that_became_a_link_is_not_emptied(sandbox):
    sh(sandbox, 'touch "$HOME/mine"; rmdir "$PWD"; ln -s "$HOME" "$PWD"')
    with pytest.raises(TransientError, match="no longer a folder"):
        wait_for(sandbox.empty_workspace())
    assert sh(sandbox, 'ls "$HOME"').stdout == "mine\n"


def test_a_reset_removes_even_what_resists(sandbox):
    deep = "import os\nfor _ in range(300): os.mkdir('d' * 20); os.chdir('d' * 20)"
    script = (
        f'mkdir -p x/y; touch x/y/z .hidden "$(printf "\\377")"; chmod 0 x/y; python3 -c "{deep}"'
    )
    sh(sandbox, script)
    assert ".hidden" in wait_for(sandbox.snapshot())[0]
    wait_for(sandbox.empty_workspace())
    wait_for(sandbox.put("workspace", {"only": Entry("file")}))
    assert sh(sandbox, "ls -A").stdout == "only\n"


def test_files_that_checks_name_are_kept_before_others(sandbox, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_ENTRIES", 5)
    monkeypatch.setattr(snapshot, "_MAX_LISTED", 8)
    sh(sandbox, "touch $(seq 20); mkdir -p z/z; echo kept > z/z/answer")
    tree, gaps = wait_for(sandbox.snapshot(["z/z/answer", "missing/file"]))
    assert (tree["z/z/answer"].data, len(tree), gaps.folders[0]) == (b"kept\n", 5, "")


def test_a_few_deep_files_are_kept_before_many_shallow_ones(sandbox, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_ENTRIES", 30)
    seed = {"given": Entry("folder"), **{f"given/{n}": Entry("file", b"x") for n in range(40)}}
    wait_for(sandbox.put("workspace", seed))
    sh(sandbox, "mkdir -p app/cache app/src/a/b; touch app/src/a/b/c.py $(seq -f app/cache/%g 50)")
    tree, gaps = wait_for(sandbox.snapshot((), seed))
    assert {"app/src/a/b/c.py", *seed} <= tree.keys()
    assert gaps.folders == ["app/cache"]


def test_a_large_output_is_kept_before_many_small_files(sandbox, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_TOTAL_BYTES", 1000)
    sh(sandbox, "mkdir c; for n in $(seq 90); do seq 9 > c/$n; done; truncate -s 900 out")
    tree, _ = wait_for(sandbox.snapshot())
    assert len(tree["out"].data) == 900
    assert sum(entry.is_lost for entry in tree.values()) == 85


def test_a_link_is_never_followed_out_of_the_workspace(sandbox):
    sh(sandbox, 'ln -s /etc outside; echo x > real; ln -s "$PWD/real" inside')
    tree, _ = wait_for(sandbox.snapshot(["outside/passwd"]))
    assert tree.keys() == {"outside", "real", "inside"}
    assert (tree["outside"].note, tree["inside"].note) == ("/etc", "real")


def test_a_command_is_held_to_its_time_and_output_limits(sandbox):
    done = sh(sandbox, "yes", seconds=0.5)
    assert (done.timed_out, done.cut, len(done.stdout)) == (True, True, MAX_OUTPUT_BYTES)
    assert sh(sandbox, "sleep 901 & exit 3").code == 3


def test_ports_are_carried_both_ways(sandbox):
    site, page = SiteServer(), bytes(range(256)) * 20_000
    site.files = {"big.bin": Entry("file", page)}
    inside = wait_for(sandbox.tunnel.to_host(wait_for(site.start())))
    outside = wait_for(sandbox.tunnel.to_sandbox(inside))
    fetch = f"import hashlib, urllib.request as r; url = 'http://127.0.0.1:{inside}/big.bin'"
    printed = sh(
        sandbox, f'python3 -c "{fetch}; print(hashlib.md5(r.urlopen(url).read()).hexdigest())"'
    )
    assert printed.stdout.strip() == hashlib.md5(page).hexdigest()
    assert httpx2.get(f"http://127.0.0.1:{outside}/big.bin").content == page
    wait_for(site.close())


def test_a_process_that_left_its_parent_is_found(sandbox):
    sh(sandbox, DETACH, env={"ROLE": "agent"})
    assert not wait_for(sandbox.kill_processes("ROLE=other"))
    assert wait_for(sandbox.kill_processes("ROLE=agent"))
    assert not wait_for(sandbox.kill_processes())


def test_a_dead_sandbox_says_so(sandbox):
    with pytest.raises(TransientError, match="ended unexpectedly"):
        sh(sandbox, "kill $PPID; sleep 901")


def test_the_hosts_environment_stays_outside(backend, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-not-for-agents")
    sandbox = wait_for(Sandbox.start(backend, network=False))
    seen = sh(sandbox, "env").stdout
    wait_for(sandbox.close())
    assert "sk-not-for-agents" not in seen
    assert f"HOME={sandbox.root}/home\n" in seen


@pytest.mark.parametrize("how", ["/proc", "ps, as on macOS"])
def test_a_local_sandbox_ends_itself_when_its_owner_is_killed(how):
    extra = {"SANDBOX_USE_PS": "1"} if how != "/proc" else {}
    script = f"""if True:
        from pytest_openclaw.core.loop import wait_for
        from pytest_openclaw.sandbox.local import LocalBackend
        from pytest_openclaw.sandbox.sandbox import Sandbox
        backend = LocalBackend({PINNED_VERSION!r}, len)
        bare = backend._bare_environment
        backend._bare_environment = lambda folder: bare(folder) | {extra!r}
        sandbox = wait_for(Sandbox.start(backend, network=True))
        done = wait_for(sandbox.run(["sh", "-c", "sleep 901 >/dev/null 2>&1 & echo $!"]))
        print(sandbox.root, done.stdout, flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as owner:
        root, orphan = owner.stdout.readline().split()
        process = psutil.Process(int(orphan))
        owner.kill()
    wait_until(lambda: not Path(root).exists(), seconds=60)
    wait_until(lambda: not process.is_running() or process.status() == "zombie", seconds=60)


def test_a_killed_supervisor_is_cleaned_up_after():
    sandbox = wait_for(Sandbox.start(LocalBackend(PINNED_VERSION, print), network=True))
    orphan = psutil.Process(int(sh(sandbox, f"{DETACH} echo $!").stdout))
    with pytest.raises(TransientError):
        sh(sandbox, "kill -9 $PPID")
    wait_for(sandbox.close())
    assert not Path(sandbox.root).exists()
    assert not orphan.is_running() or orphan.status() == "zombie"


def test_local_sandboxes_get_ports_that_do_not_overlap():
    backend = LocalBackend(PINNED_VERSION, print)
    sandboxes = [wait_for(Sandbox.start(backend, network=True)) for _ in range(2)]
    one, other = (wait_for(sandbox.reserve_ports()) for sandbox in sandboxes)
    for sandbox in sandboxes:
        wait_for(sandbox.close())
    assert abs(one - other) > 110


def test_a_container_without_network_has_only_loopback(engine):
    image = official_image(PINNED_VERSION, browser=False)
    backend = DockerBackend(docker.DockerClient(engine), image, 1024, print)
    for network in (False, True):
        sandbox = wait_for(Sandbox.start(backend, network=network))
        seen = sh(sandbox, "ls /sys/class/net; grep CapEff /proc/self/status").stdout
        wait_for(sandbox.close())
        assert ("eth0" in seen) == network
        assert "CapEff:\t0000000000000000" in seen
