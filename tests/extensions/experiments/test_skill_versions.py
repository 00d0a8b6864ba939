import shlex

import pytest

from pytest_openclaw.extensions.experiments.skill import Skill, read_version
from support.collecting import refusal
from support.skills import SKILL_MD, commit, git, write_skill

WITHHELD = {
    ".env": "KEY=1",
    ".github/ci.yml": "",
    "scripts/.env.local": "",
    "jam-workspace/iteration-1/grading.json": "{}",
    "old/tea-workspace/iteration-1/grading.json": "{}",
    "old/tea-workspace/history.jsonl": "",
    "evals-before/evals.json": "{}",
    "cases/one/case.yaml": "",
    "cases/one/checks/answer.txt": "",
    "out/runs/1/run.json": "{}",
    "out/leaderboard.md": "",
    "tapes/model/1.json": '{"prompt_sections": {}}',
    "junit.xml": "<testsuites/>",
    "report.html": '<div id="openclaw-board">',
}


def names(skill):
    return {path for path, entry in skill.files.items() if entry.kind != "folder"}


@pytest.mark.parametrize("root", ["jam", "."])
def test_no_version_holds_answers_or_secrets(project, root):
    folder = write_skill(project)
    for name, content in (WITHHELD | {".gitattributes": "* export-ignore"}).items():
        project.write(f"jam/{name}", content)
    project.write("jam/scripts/boil.sh", "echo\r\n").chmod(0o755)
    (folder / "boil").symlink_to("scripts/boil.sh")
    commit(project.path / root)
    now = Skill.read(folder)
    assert names(now) == {"SKILL.md", "scripts/boil.sh", "boil"}
    project.write("jam/SKILL.md", SKILL_MD + "Then stir.")
    assert read_version(Skill.read(folder), "HEAD", project.path).files == now.files


@pytest.mark.parametrize("ref", ["origin/old", "old", "v1", "HEAD~1", "origin/main^"])
def test_the_fetch_that_a_shallow_clone_is_told_to_make_brings_the_ref(project, ref):
    origin = write_skill(project)
    commit(origin)
    git(origin, "branch", "old")
    git(origin, "tag", "v1")
    project.write("jam/SKILL.md", SKILL_MD + "Then stir.")
    commit(origin)
    git(project.path, "clone", "--depth=1", origin.as_uri(), "clone")
    skill = Skill.read(project.path / "clone")
    said = refusal(read_version, skill, ref, project.path)
    assert "shallow" in said
    git(skill.folder, *shlex.split(said.partition("To get it: git ")[2]))
    assert read_version(skill, ref, project.path).text == SKILL_MD


def test_what_only_looks_like_a_folder_of_results_is_kept(project):
    folder = write_skill(project)
    own = {"references/google-workspace/mail.md", "scripts/init-workspace"}
    for name in own:
        project.write(f"jam/{name}")
    assert names(Skill.read(folder)) == {"SKILL.md", *own}


def test_evals_that_are_a_link_to_another_of_its_folders(project):
    folder = write_skill(project)
    project.write("jam/evals/answer.txt")
    (folder / "evals").rename(folder / "checks")
    (folder / "evals").symlink_to("checks")
    commit(folder)
    now = Skill.read(folder)
    assert names(now) == names(read_version(now, "HEAD", project.path)) == {"SKILL.md"}


def test_the_old_version_has_what_git_ignores_but_no_new_file(project):
    folder = write_skill(project)
    project.write(".gitignore", "node_modules\n*.local\n")
    commit(project.path)
    ignored = {"node_modules/pectin/index.js", "scripts/settings.local"}
    for name in (*ignored, "scripts/new.js"):
        project.write(f"jam/{name}")
    assert names(read_version(Skill.read(folder), "HEAD", project.path)) == {"SKILL.md", *ignored}


def test_a_skill_s_own_files_are_not_taken_for_the_repository(project):
    folder = write_skill(project)
    commit(project.path)
    git(folder, "init", "--bare")
    assert "cannot use bare repository" in refusal(
        read_version, Skill.read(folder), "HEAD", project.path
    )


@pytest.mark.parametrize(
    ("text", "name", "home"),
    [
        (SKILL_MD, "jam", "skills/jam"),
        (f"{SKILL_MD}Run ~/.openclaw/workspace/skills/JamKit/boil.sh", "jam", "skills/JamKit"),
        (SKILL_MD.replace("name: jam\n", ""), "JamKit", "skills/JamKit"),
    ],
)
def test_a_folder_that_is_named_otherwise(project, text, name, home):
    now = Skill.read(write_skill(project, folder="JamKit", text=text))
    write_skill(project, folder="v1", text=text)
    old = read_version(now, "v1", project.path)
    assert (now.name, now.home) == (old.name, old.home) == (name, home)


def test_a_ref_from_before_the_skill(project):
    commit(project.path)
    skill = Skill.read(write_skill(project))
    assert "SKILL.md at HEAD. The mode baseline" in refusal(
        read_version, skill, "HEAD", project.path
    )
    assert "no ref in this clone" in refusal(read_version, skill, "--output=x", project.path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Just words.", "bad front matter"),
        (b"\n" + SKILL_MD.encode(), "bad front matter"),
        (b"---\nname: jam\ndescription: Jam.\n", "bad front matter"),
        (b"---\nname: jam\n---\n", "no description"),
        (b"---\ndescription:\n---\n", "no description"),
        (SKILL_MD.encode("utf-16"), "only UTF-8"),
        (b"---\ndescription: Jam.\ndisable-model-invocation: true\n---\n", "out of the model's"),
    ],
)
def test_a_skill_that_openclaw_would_never_offer(project, content, message):
    assert message in refusal(Skill.read, write_skill(project, text=content))


def test_front_matter_that_openclaw_forgives(project):
    text = b"\xef\xbb\xbf--- \r\ndescription: Use when: there is fruit\r\n---\r\nBoil."
    skill = Skill.read(write_skill(project, text=text))
    assert (skill.name, skill.setting("description")) == ("jam", "Use when: there is fruit")


def test_front_matter_with_no_space_after_a_colon(project):
    text = "---\nname:\xa0tea\ndescription:Hot.\n---\n"
    assert Skill.read(write_skill(project, text=text)).name == "tea"


def test_a_linked_folder(project):
    folder = write_skill(project)
    (project.path / "link").symlink_to(folder)
    assert Skill.read(project.path / "link").files == Skill.read(folder).files
    (folder / "shared").symlink_to(project.path)
    assert "does not stay inside jam/" in refusal(Skill.read, folder)
