"""What a run left behind: processes, sandbox folders and containers."""

import time
from contextlib import closing, suppress

import docker
import psutil


def processes_of(project):
    """Everything that a project starts has the project's own TMPDIR, or one below it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            traces = [process.environ().get("TMPDIR", ""), process.cwd(), *process.cmdline()]
            if any(project.env["TMPDIR"] in trace for trace in traces):
                found.append(process)
    return found


def containers_of(project, engine, *, inspect=False):
    own = {"label": f"pytest-openclaw={project.path.resolve()}"}
    with closing(docker.DockerClient(engine)) as client:
        if inspect:
            return [one.attrs for one in client.containers.list(filters=own, ignore_removed=True)]
        return client.api.containers(all=True, filters=own)


def leftovers(project, engine=None):
    return [
        *processes_of(project),
        *project.temporary.glob("openclaw-????????"),
        *(containers_of(project, engine) if engine else []),
    ]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.1)
    return value
