"""A real pytest session, whose tests end as the stored trials did."""

from xml.etree import ElementTree

import pytest

from pytest_openclaw.plugin.gate import VerdictPlugin
from support.verdicts import Lab

_ENDINGS = {
    "passed": "(): pass",
    "failed": "(): assert 0",
    "error": "(broken): pass",
    "skipped": "(): pytest.skip()",
}
_OPENING = "import pytest\n@pytest.fixture\ndef broken(): raise OSError\n"


def session(lab, folder, *options, more=""):
    tests = "".join(f"def {one.test}{_ENDINGS[one.outcome]}\n" for one in lab.records)
    (file := folder / f"test_{folder.name}.py").write_text(_OPENING + tests + more)
    (folder / "pytest.ini").touch()
    lab.manifest.planned = {f"{file.name}::{one.test}": one.slot for one in lab.planned}

    class Start:
        def pytest_collection_finish(self, session):
            config = session.config
            config.pluginmanager.register(VerdictPlugin(config, lab.store(folder), lab.manifest))

    fixed = ["--disable-plugin-autoload", "--assert=plain", "--tb=line", "--junitxml=junit.xml"]
    fixed += ["-p", "no:unraisableexception", "--import-mode=importlib"]
    return pytest.main([*fixed, *options], plugins=[Start()])


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)


def junit(folder):
    return {
        case.get("name"): [part.tag for part in case if part.tag != "properties"]
        for case in ElementTree.parse(folder / "junit.xml").iter("testcase")
    }


@pytest.mark.parametrize(
    ("arms", "is_strict", "code"),
    [
        ({"new": "1111", "old": "0000"}, True, 0),
        ({"new": "1110E", "old": "1100E"}, False, 0),
        ({"new": "1111", "old": "1111"}, True, 1),
        ({"new": "0000", "old": "1111"}, False, 1),
        ({"new": "1111U", "old": "00000"}, False, 1),
        ({"new": "1SSS", "old": "1SSS"}, False, 1),
    ],
)
def test_the_exit_code_and_junit_follow_the_verdict(tmp_path, arms, is_strict, code):
    lab = Lab(**arms)
    lab.manifest.requires_better = is_strict
    assert session(lab, tmp_path) == code
    assert junit(tmp_path)["verdict"] == ["failure"] * code


def test_a_controls_failures_are_expected_and_do_not_stop_the_run(tmp_path, capsys):
    assert session(Lab(new="1111", old="0000"), tmp_path, "-x") == 0
    output = capsys.readouterr().out
    assert "= jam, baseline: better =" in output
    assert "4 passed, 4 xfailed" in output
    assert junit(tmp_path)["test_old_1_1"] == ["skipped"]


@pytest.mark.parametrize(
    ("more", "options", "code"),
    [
        ("def test_plain(): assert 0", [], 1),
        ("def test_plain(broken): pass", [], 1),
        ("def test_plain(): raise KeyboardInterrupt", [], 2),
        ("", ["-x"], 1),
    ],
)
def test_a_good_verdict_excuses_nothing_else(tmp_path, more, options, code):
    assert session(Lab(new="1111 0", old="0000 0"), tmp_path, *options, more=more) == code


@pytest.mark.parametrize(("trials", "code"), [("111E", 0), ("1110", 1), ("1SSS", 1)])
def test_where_nothing_is_compared_a_failed_trial_fails_the_run(tmp_path, trials, code):
    assert session(Lab(trigger=trials), tmp_path) == code


@pytest.mark.parametrize(("trials", "code"), [("111 000", 1), ("111 010", 0)])
def test_a_part_must_pass_the_evals_that_are_written_for_it(tmp_path, capsys, trials, code):
    comparison = {"candidate": "with_hook", "control": "without_hook", "must_pass": True}
    lab = Lab(with_hook=trials, without_hook="111 000", about={"comparisons": [comparison]})
    assert session(lab, tmp_path) == code
    assert ("with_hook passed no trial of eval-2" in capsys.readouterr().out) == bool(code)


@pytest.mark.parametrize(
    ("model", "trials", "code"),
    [("reference", "1 0", 1), ("reference", "1 1", 0), ("noop", "0 0", 0)],
)
def test_a_reference_must_pass_in_some_arm(tmp_path, capsys, model, trials, code):
    who = {"model": model, "is_live": False}
    assert session(Lab(with_plugin=trials, without_plugin="0 0", who=who), tmp_path) == code
    assert ("The reference of eval-2 passes in no arm." in capsys.readouterr().out) == bool(code)
