import pytest

from support.collecting import Collecting


@pytest.fixture
def project(pytester):
    return Collecting(pytester)
