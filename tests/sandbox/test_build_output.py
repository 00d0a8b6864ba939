from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.sandbox.images import last_lines

OUTPUT = "Fetching\ncurl: (22) The requested URL returned error: 503\n"


@given(st.sets(st.integers(0, len(OUTPUT))))
def test_lines_are_whole_wherever_the_engine_cuts_them(cuts):
    edges = [0, *sorted(cuts), len(OUTPUT)]
    pieces = [OUTPUT[start:end] for start, end in pairwise(edges)]
    events = [
        {"stream": "Step 2/2 : RUN curl"},
        {"stream": "\n"},
        *({"stream": f"\x1b[91m{piece}\x1b[0m"} for piece in pieces),
        {"stream": "Removing intermediate container 0a1b\n"},
        {"error": "The command returned a non-zero code: 22"},
    ]
    assert last_lines(events) == OUTPUT.splitlines()


def test_the_engines_own_error_is_kept():
    assert last_lines([{"stream": "Working\n"}, {"error": "no space"}]) == ["Working", "no space"]
