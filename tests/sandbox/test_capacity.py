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


MANY_CORES = """
    import pytest

    def pytest_xdist_auto_num_workers():
        return 100_000

    def pytest_configure(config):
        raise pytest.UsageError(f"workers: {config.option.numprocesses}")
"""


def auto_workers(project, *args):
    project.write("conftest.py", MANY_CORES)
    return int(project.pytest("-n", "auto", *args).output.rpartition("workers: ")[2])


def test_auto_goes_by_the_memory_of_the_engine(project, engine):
    project.case("core/fruit")
    project.env["DOCKER_HOST"] = engine
    memory = docker.DockerClient(engine).info()["MemTotal"]
    assert auto_workers(project, "cases") == instances_in(memory)


def test_auto_is_left_alone_in_a_project_without_cases(project):
    assert auto_workers(project) == 100_000
