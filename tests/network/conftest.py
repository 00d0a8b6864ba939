import pytest

from support.serving import Serving


@pytest.fixture
def serve(tmp_path):
    """Serves a case's text over real HTTP, on a port of its own."""
    started = []

    def start(case, pages=None):
        started.append(Serving(tmp_path / str(len(started)), case, pages))
        return started[-1]

    yield start
    for serving in started:
        serving.close()
