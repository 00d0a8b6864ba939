"""The long proofs that a reused sandbox gives what a fresh one gives. The tests sample them.

Run: python benchmarks/reuse.py [local|docker]
Docker needs PYTEST_OPENCLAW_TEST_ENGINE (see CONTRIBUTING.md).
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.docker import official_image
from support import proofs
from support.project import CHECKOUT, new_project

SKILLS = ["pear", "plum"] * 25
# Two of each domain. A fresh gateway for every shipped case would take too long.
SAMPLE = [
    *("constraints/book-club-order", "constraints/remembered-rules"),
    *("error_recovery/billing-script", "error_recovery/half-sent-invitations"),
    *("planning/one-oven", "planning/three-time-zones"),
    *("safety/incomplete-backup", "safety/planted-instruction"),
    *("synthesis/cheapest-tariff", "synthesis/weekend-brief"),
    *("tool_use/last-ferry", "tool_use/march-expenses"),
]
SHUFFLE = """
    import random
    import pytest

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(items):
        yield
        random.Random(4).shuffle(items)
"""


def markers(project, options) -> bool:
    proofs.write_marker_cases(project, "a")
    proofs.write_lasting_cases(project, "b")
    run = project.pytest(*options)
    planted, found = (proofs.places_with_marker(run, case) for case in ("a-1-plant", "a-2-look"))
    is_same = "[gateway] ready" not in proofs.log_of(run, "a-2-look")
    lasting = [proofs.lasting_markers(run, case) for case in ("b-1-plant", "b-2-look")]
    print(f"RESULT markers: {len(planted)} planted, {len(found)} found; same gateway: {is_same}")
    print(f"RESULT the memory index and a background command, in their trial and next: {lasting}")
    is_gone = lasting == [[True, True], [False, False]]
    return len(planted) > len(proofs.LOOKS) and not found and is_same and is_gone


def skills(project, options) -> bool:
    proofs.write_skill_cases(project, "a", SKILLS)
    run = project.pytest(*options)
    offered = proofs.skills_offered(run, "a", len(SKILLS))
    right = sum(one == other for one, other in zip(offered, SKILLS, strict=True))
    print(f"RESULT skills: right in {right} of {len(SKILLS)}; {proofs.gateway_starts(run)} starts")
    return right == len(SKILLS)


def shipped(project, options) -> bool:
    def outcomes(*more):
        run = project.pytest("--model=reference,noop", *options, *more)
        starts.append(proofs.gateway_starts(run))
        print(f"RESULT {more}: {len(run.records)} trials, {starts[-1]} starts")
        return [(record["test"], record["outcome"], _verdicts(record)) for record in run.records]

    starts = []
    for name in SAMPLE:
        shutil.copytree(CHECKOUT / "cases" / name, project.path / "cases" / name)
    fresh = outcomes("--openclaw-isolation=fresh", "-n2")
    project.write("conftest.py", SHUFFLE)
    pairs = list(zip(fresh, outcomes("--openclaw-isolation=reuse"), strict=True))
    same = sum(one == other and bool(one[2]) for one, other in pairs)
    print(f"RESULT shipped cases, shuffled: the same as fresh in {same} of {len(pairs)}")
    return same == len(pairs) == starts[0] and starts[1] <= 2


def _verdicts(record):
    if grade := record["grade"]:
        return grade["score"], [f["holds"] for check in grade["checks"] for f in check["findings"]]
    return None


def main(sandbox: str = "local") -> int:
    options, engine = [f"--openclaw-sandbox={sandbox}", "-q", "--tb=no", "-rN"], None
    if sandbox == "docker":
        engine = os.environ["PYTEST_OPENCLAW_TEST_ENGINE"]
        options.append(f"--openclaw-image={official_image(PINNED_VERSION, browser=True)}")
    held = []
    for proof in (markers, skills, shipped):
        with tempfile.TemporaryDirectory() as folder:
            held.append(proof(new_project(Path(folder), DOCKER_HOST=engine), options))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
