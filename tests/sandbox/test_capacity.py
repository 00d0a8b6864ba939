import asyncio

import docker
import pytest

from pytest_openclaw.sandbox.capacity import instances_in, turn_to_start

GB = 2**30


@pytest.mark.parametrize(("memory", "count"), [(1, 1), (4, 1), (5, 2), (8, 3), (16, 7)])
def test_how_many_fit(memory, count):
    assert instances_in(memory * GB) == count


def most_at_once(cpus):
    running, counts = set(), []

    async def start(number):
        async with turn_to_start(cpus):
            running.add(number)
            await asyncio.sleep(0.01)
            counts.append(len(running))
            running.remove(number)

    async def start_all():
        await asyncio.gather(*map(start, range(5)))

    asyncio.run(start_all())
    assert len(counts) == 5
    return max(counts)


def test_no_more_start_at_once_than_there_are_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_OPENCLAW_CACHE", str(tmp_path))
    assert most_at_once(2) == 2


def test_a_cache_that_cannot_be_written_holds_nobody_up(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PYTEST_OPENCLAW_CACHE", str(tmp_path / "file"))
    assert most_at_once(2) == 5


COUNT_WORKERS = """
    import pytest

    def pytest_xdist_auto_num_workers():
        return 10_000

    def pytest_xdist_setupnodes(specs):
        raise pytest.UsageError(f"workers: {len(specs)}")
"""
SMALL_SANDBOX = """
    from pytest_openclaw import LocalBackend

    class Small(LocalBackend):
        kind = "small"
        total_memory = classmethod(lambda cls: 6 * 2**30)

    def pytest_openclaw_sandboxes():
        return [Small]
"""


def workers(project, *args):
    project.write("conftest.py", COUNT_WORKERS + SMALL_SANDBOX)
    said = project.pytest(*args).output
    return int(said.rpartition("workers: ")[2]), said


@pytest.mark.parametrize(
    ("asked", "count", "is_told"),
    [("-n4", 2, True), ("-nauto", 2, True), ("-n2", 2, False), ("--tx=4*popen", 4, False)],
)
def test_no_more_workers_start_than_fit_in_memory(project, asked, count, is_told):
    found, said = workers(project, asked, "--dist=load", "--openclaw-sandbox=small")
    assert (found, "the small sandbox has 6.0 GB of memory" in said) == (count, is_told)


def test_workers_go_by_the_memory_of_the_engine(project, engine):
    project.case("core/fruit")
    project.env["DOCKER_HOST"] = engine
    memory = docker.DockerClient(engine).info()["MemTotal"]
    assert workers(project, "-n", "5000", "cases")[0] == instances_in(memory)


def test_workers_are_left_alone_in_a_project_without_cases(project):
    assert workers(project, "-n", "auto")[0] == 10_000
