"""Other machines: execnet's socket server on loopback, each with its own copy of a project."""

import shutil
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import Popen

from support.project import Project, new_project

_SERVER = (sys.executable, "-u", "-m", "execnet.script.socketserver")


@dataclass
class Machine:
    project: Project
    server: Popen
    port: int

    @property
    def tx(self):
        return f"--tx=socket=127.0.0.1:{self.port}//chdir={self.project.path}"


@contextmanager
def machine(original, name, **env):
    project = new_project(original.path.with_name(name), **env)
    without_results = shutil.ignore_patterns("openclaw-results")
    shutil.copytree(original.path, project.path, dirs_exist_ok=True, ignore=without_results)
    with project.start("127.0.0.1:0", program=_SERVER) as server:
        try:
            yield Machine(project, server, int(server.stdout.readline().split()[-1].rstrip(")")))
        finally:
            server.kill()


def on(*machines):
    return ["--dist=load", *(one.tx for one in machines)]
