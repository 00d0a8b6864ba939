from dataclasses import dataclass

import pytest

from pytest_openclaw.cli import main


@dataclass
class Said:
    code: int
    output: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pytest-openclaw` in this process, in the temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        code = main(list(map(str, args)))
        return Said(code, "".join(capsys.readouterr()))

    return run


@pytest.fixture
def results(tmp_path):
    return tmp_path / "openclaw-results"
