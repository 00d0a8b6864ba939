"""Reading what cases, agents and skills declare, and what the local sandbox does with it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pytest_openclaw import Agent, Settings
from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.core.errors import NotRun
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.run.identity import additions_for
from pytest_openclaw.sandbox.images import ImageContents, dockerfile_step, fits
from pytest_openclaw.sandbox.packages import Packages
from support.collecting import loaded, refusal
from support.project import SIMPLE_CASE
from support.records import DOCKER, board, record

FOLDER = "cases/core/fruit"


def wanting(project, packages):
    return loaded(project, f"{SIMPLE_CASE}    packages: {packages}\n")


def with_dockerfile(project, content):
    project.write(f"{FOLDER}/Dockerfile", content)
    return additions_for(wanting(project, "{dockerfile: Dockerfile}"), Agent()).dockerfiles[0]


def with_skill(project, content):
    project.write(f"{FOLDER}/workspace/skills/a/SKILL.md", content)
    return additions_for(loaded(project), Agent()).names


@pytest.mark.parametrize(
    "packages",
    [
        *(
            f"{{apt: '{name}'}}"
            for name in ("jq; id", "jq curl", "-oA=b", "git-", "./a.deb", "$(id)")
        ),
        *(f"{{pip: '{name}'}}" for name in ("-r x", "a b", "a.whl", "a @ file:///a", "../a")),
        "{pip: [pandas>=2,<3]}",
        "{dockerfile: ../Dockerfile}",
    ],
)
def test_what_is_not_a_name_is_refused_with_its_line(project, packages):
    assert re.search(r"case\.yaml:8: (apt|pip|dockerfile): ", refusal(wanting, project, packages))


@given(st.text("ab1+-.=:~/ ;$\n", max_size=8))
def test_an_apt_name_is_one_word_that_is_no_option_or_path(name):
    try:
        Packages(apt=name)
    except ValidationError:
        return
    assert name[0].isalnum()
    assert name[-1] != "-"
    assert not set(name) & set("/ ;$\n")


def test_all_sources_are_joined_in_a_fixed_order(project):
    project.write("agents/a/agent.yaml", "packages: {apt: [jq, g++], pip: 'a[x] >= 2'}")
    additions = additions_for(wanting(project, "{apt: [bc, jq]}"), load_agent("a", project.path))
    assert additions.names == ["apt:bc", "apt:g++", "apt:jq", "pip:a[x]>=2"]


@pytest.mark.parametrize(
    "metadata",
    [
        "\n  openclaw: {emoji: x}\n\n  pytest-openclaw:\n    packages:\n      apt: jq",
        ' {"pytest-openclaw": {"packages": {"apt": ["jq"]}}}',
        "\n  {\n\t// JSON5\n\t'pytest-openclaw':{packages:{apt:['jq'],},},\n}",
        " {pytest-openclaw: {packages: {apt: [jq]}}}",
    ],
)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)
def test_a_skill_declares_under_metadata(project, metadata, encoding, end):
    text = f"---\ndescription: Not: valid YAML\nmetadata:{metadata}\nname: a\n---\nBody"
    assert with_skill(project, text.replace("\n", end).encode(encoding)) == ["apt:jq"]


def test_other_skills_are_left_alone(project):
    example = "---\nmetadata: {pytest-openclaw: {packages: {apt: jq}}}\n---\n"
    project.write(f"{FOLDER}/workspace/skills/a/examples/SKILL.md", example)
    assert with_skill(project, f"---\nmetadata: {{broken\n---\n{example}") == []


@pytest.mark.parametrize(
    ("metadata", "problem"),
    [
        ("  pytest-openclaw: {packages: {atp: jq}}", 'unknown key "atp"'),
        ("  pytest-openclaw: {packages: {apt: a b}}", "is not one Debian package"),
        ("  openclaw: {pytest-openclaw: {packages: {apt: jq}}}", "directly under metadata"),
        ("  pytest-openclaw: {packages", "valid YAML or JSON5"),
    ],
)
def test_a_skills_slip_is_named(project, metadata, problem):
    message = refusal(with_skill, project, f"---\nmetadata:\n{metadata}\n---\n")
    assert f"{FOLDER}/workspace/skills/a/SKILL.md:3: " in message
    assert problem in message


def test_only_what_a_dockerfile_copies_counts(project):
    for name in ("a.txt", "b c.cfg", "tools/run", "unused"):
        project.write(f"{FOLDER}/{name}", "1")
    text = (
        'COPY --chown=1 *.txt \\\n # why\n ./tools/ /x/\nadd ["b c.cfg", "/y"]\nCOPY --from=z /q /q'
    )
    first = with_dockerfile(project, text)
    assert (sorted(first.files), first.base) == (["a.txt", "b c.cfg", "tools", "tools/run"], None)
    project.write(f"{FOLDER}/unused", "2")
    assert with_dockerfile(project, text.replace("\n", "\r\n").encode("utf-16")) == first
    project.write(f"{FOLDER}/tools/run", "2")
    assert with_dockerfile(project, text) != first


def test_the_base_is_that_of_the_last_stage(project):
    text = "FROM --platform=x one AS a\nFROM two\nfrom a\nRUN python3 -c '\\\nfrom os import sep'"
    assert with_dockerfile(project, text).base == "one"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\n# Nothing", "is empty"),
        ("RUN a\nCOPY gone /", 'Dockerfile:2: "gone" is not beside'),
        ("COPY . /opt", "would show the agent the case's checks"),
        ("COPY *.yaml /opt", "would show the agent the case's checks"),
        ("COPY .. /opt", "leads out"),
        ("ARG B\nFROM $B", "name the image itself"),
    ],
)
def test_a_dockerfile_that_cannot_serve_is_refused(project, text, problem):
    assert problem in refusal(with_dockerfile, project, text)


@pytest.mark.parametrize("name", [".env", "a/b/.env", "a/.env.local", "a/b/Case.yml"])
def test_a_private_file_is_refused_at_any_depth_unless_it_is_ignored(project, name):
    project.write(f"{FOLDER}/tools/{name}", "1")
    assert f"in tools/{name}. Name the files" in refusal(with_dockerfile, project, "COPY tools /")
    project.write(f"{FOLDER}/.dockerignore", f"tools/{name}")
    assert f"tools/{name}" not in with_dockerfile(project, "COPY tools /").files


def test_dockerignore_is_honoured(project):
    for name in (".env", ".env.example", "a/case.yaml", "logs/1", "logs/kept", "venv/x"):
        project.write(f"{FOLDER}/{name}", "1")
    (project.path / FOLDER / "venv/python").symlink_to("/usr/bin/python3")
    lines = "# why\r\n.env \r\n\r\n**/case.yaml\r\nlogs\r\n!logs/kept\r\nvenv/\r\nDockerfile"
    project.write(f"{FOLDER}/.dockerignore", lines.encode("utf-8-sig"))
    files = with_dockerfile(project, "COPY . /opt").files
    assert sorted(files) == [".dockerignore", ".env.example", "a", "logs/kept"]
    assert "left out by .dockerignore" in refusal(with_dockerfile, project, "COPY .env /")


def test_every_image_that_a_dockerfile_names_is_in_its_key(project):
    copies = "".join(f"COPY --from={origin} /q /q\n" for origin in ("A", "0", "tool:1"))
    file = with_dockerfile(project, f"FROM one AS a\nFROM scratch\nFROM two\n{copies}")
    assert (file.base, file.other_images) == ("two", ("one", "tool:1"))
    assert dockerfile_step(file, ["1", "2"]).key("p") != dockerfile_step(file, ["1", "3"]).key("p")


def test_two_bases_are_refused(project):
    project.write("agents/a/agent.yaml", "packages: {dockerfile: Dockerfile}")
    project.write("agents/a/Dockerfile", "FROM one")
    case, agent = wanting(project, "{dockerfile: Dockerfile}"), load_agent("a", project.path)
    assert "there is no Dockerfile beside it" in refusal(additions_for, case, agent)
    project.write(f"{FOLDER}/Dockerfile", "FROM two")
    assert "both have a FROM" in refusal(additions_for, case, agent)


def test_node_is_held_to_openclaws_own_range():
    versions = ("22.20.0", "24.15.9", "24.16.0", "25.0.0", "26.1.0")
    fitting = [node for node in versions if fits(node, ">=24.16.0 <25 || >=26.1.0")]
    assert fitting == ["24.16.0", "26.1.0"]
    assert "too old" in refusal(ImageContents(node="v18.20.4", npm="npm").check, "node:18")


def test_locally_a_trial_runs_only_with_what_is_there_already(project):
    backends = Backends(print)

    def backend(packages):
        case = wanting(project, packages)
        return backends.for_trial(Settings(sandbox="local"), case, Agent(), may_fall_back=False)

    assert backend("{apt: bash, pip: pytest>=9}").kind == "local"
    lacks = r"needs bash=0\.1 \(apt\), no-such \(apt\), pytest<1 \(pip.*installs nothing"
    with pytest.raises(NotRun, match=lacks):
        backend("{apt: [no-such, bash=0.1], pip: pytest<1}")
    project.write(f"{FOLDER}/Dockerfile", "RUN true")
    with pytest.raises(NotRun, match="needs Docker to build"):
        backend("{dockerfile: Dockerfile}")


def test_the_board_names_the_base_once_however_many_images_were_built():
    def setting(*packages):
        places = [DOCKER.model_copy(update={"built_image": p, "packages": [p]}) for p in packages]
        return board(*(record("m", one.built_image, 1, environment=one) for one in places)).setting

    [base] = setting("apt:jq")[:-1]
    few = setting("apt:jq", "pip:pandas", "dockerfile:1")
    assert few == [base, "added where declared: jq, pandas, 1 Dockerfile"]
    assert setting(*(f"apt:p{n}" for n in range(9))) == [base, "added where declared: 9 packages"]
