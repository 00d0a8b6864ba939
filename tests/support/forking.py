"""Running `python -m MODULE` in a fork of a process that has already done the slow imports.

Importing takes three quarters of a short pytest run. A fork still has its own folder, environment,
output and exit code, and nothing that it changes reaches another test.
"""

import gc
import multiprocessing
import os
import runpy
import sys
import tempfile
import time
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
# No pytest plugin can be among these: pytest warns of one that was imported before it started.
_FORKS.set_forkserver_preload(
    [
        *("aiohttp.web", "docker", "jinja2", "jsonpath", "jsonschema", "pytest"),
        *("pytest_openclaw.reporting.site", "pytest_openclaw.run.trial"),
        "pytest_openclaw.extensions.experiments.report",
    ]
)


def run_forked(module, args, folder, env, timeout):
    """The exit code, and standard output and standard error together."""
    with tempfile.NamedTemporaryFile() as output:
        process = _FORKS.Process(target=_main, args=(module, args, folder, env, output.name))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"still running after {timeout} s"
        finally:
            process.kill()
        return process.exitcode, Path(output.name).read_text()


def _main(module, args, folder, env, output):
    gc.freeze()  # Or every collection would go through, and copy, all that was imported.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    sys.path.insert(0, str(folder))
    sys.argv[1:] = args
    runpy.run_module(module, run_name="__main__", alter_sys=True)
