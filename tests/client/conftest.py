import pytest

from pytest_openclaw import OpenClawClient
from support.clients import MODEL, stand_in_for_cerebras
from support.provider import answer, plays


@pytest.fixture(autouse=True)
def _at_loopback(monkeypatch, provider):
    stand_in_for_cerebras(monkeypatch, provider)
    provider.add(MODEL, plays(answer("Hello.")))


@pytest.fixture
def direct():
    with OpenClawClient(direct_openai_compatible=True) as client:
        yield client
