import pytest


@pytest.fixture(autouse=True)
def _inside_the_project(project, monkeypatch):
    """Errors name files as they would be typed from there."""
    monkeypatch.chdir(project.path)
