"""Finding the engine. Every address here is a link to the tests' own engine, or leads nowhere."""

import hashlib
import json
import tempfile
from pathlib import Path

import pytest

from pytest_openclaw import InputError
from pytest_openclaw.sandbox import engine as finder
from pytest_openclaw.sandbox import images


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory() as short:  # A socket's path must be short.
        monkeypatch.delenv("DOCKER_HOST")
        for name in ("DOCKER_CONFIG", "XDG_RUNTIME_DIR", "HOME", "TMPDIR"):
            monkeypatch.setenv(name, short)
        monkeypatch.setattr(finder, "_SYSTEM_PODMAN", Path(short, "none.sock"))
        yield Path(short)


def use_context(folder, address):
    meta = folder / "contexts/meta" / hashlib.sha256(b"desktop").hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    endpoints = {"docker": {"Host": address, "SkipTLSVerify": False}}
    meta.write_text(json.dumps({"Name": "desktop", "Metadata": {}, "Endpoints": endpoints}))
    (folder / "config.json").write_text('{"currentContext": "desktop"}')


def offer_podman(folder, engine):
    (folder / "podman").mkdir()
    (folder / "podman/podman.sock").symlink_to(engine.removeprefix("unix://"))


def test_the_active_context_is_followed(folder, engine):
    use_context(folder, engine)
    assert finder.connect().ping()


def test_a_chosen_engine_that_is_down_is_not_swapped_for_another(folder, engine):
    use_context(folder, f"unix://{folder}/down.sock")
    offer_podman(folder, engine)
    with pytest.raises(InputError, match=r"No Docker engine answers \(context desktop"):
        finder.connect()


def test_podmans_socket_serves_when_dockers_is_not_there(folder, engine, monkeypatch):
    def nothing_there(**_):
        raise FileNotFoundError(2, "No such file or directory")

    # Stands for /var/run/docker.sock, which is not the tests' to touch.
    monkeypatch.setattr(finder.docker, "from_env", nothing_there)
    offer_podman(folder, engine)
    assert finder.connect().ping()


def test_an_image_that_cannot_be_had_is_named(engine):
    client = finder.docker.DockerClient(engine)
    with pytest.raises(InputError, match=r"Cannot get the image 127.0.0.1:9/absent:1(.|\n)*local"):
        finder.ensure_image(client, "127.0.0.1:9/absent:1", print)


@pytest.fixture(params=[{"credsStore": "gone"}, {"credHelpers": {"127.0.0.1:9": "gone"}}])
def stale_helper(request, folder, engine, monkeypatch):
    (folder / "config.json").write_text(json.dumps(request.param))
    monkeypatch.setenv("DOCKER_HOST", engine)
    return finder.connect()


def test_a_pull_goes_on_without_a_credential_helper_that_is_gone(stale_helper):
    reached_the_registry = r"connection refused(.|\n)*docker-credential-gone not installed"
    with pytest.raises(InputError, match=reached_the_registry):
        finder.ensure_image(stale_helper, "127.0.0.1:9/absent:1", print)


def test_so_does_a_build(stale_helper):
    step = images.BuildStep("a label", "FROM scratch\nLABEL stale=helper", has_from=True)
    stale_helper.images.remove(images.build(stale_helper, "none", step, print))
