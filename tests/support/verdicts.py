"""Stored runs of an experiment, made by hand."""

from pytest_openclaw.core.grade import CheckResult, Finding
from pytest_openclaw.core.record import ArmInfo, ArmPair, ContestantInfo, EvalInfo, ExperimentInfo
from pytest_openclaw.extensions.experiments.report import report
from pytest_openclaw.extensions.experiments.verdict import ExperimentRecords
from pytest_openclaw.grading.scoring import score
from pytest_openclaw.results.store import Store, write_model
from support.records import manifest, record

_LETTERS = {"1": [True], "0": [False], "E": "error", "U": "error", "S": "skipped", "-": "skipped"}
_REASONS = {"E": "The provider is down.", "U": "SKILL.md has no description.", "S": "no funds"}


def graded(held, found="a pear"):
    checks = [
        CheckResult(name=f"claim {n}", findings=[Finding(holds=one, expected="jam", found=found)])
        for n, one in enumerate(held, 1)
    ]
    return score(checks, None)


class Lab:
    """Each arm is given as "110 1E1": a word for an eval, and a letter for a trial.

    1 passed, 0 failed, E is an error, U is unproved, S was skipped and - has no record.
    The last arm is the control.
    """

    def __init__(self, *, who=(), about=(), **arms):
        self.planned, self.records = [], []
        for arm, words in arms.items():
            fields = {"label": f"m ({arm})", "model": "m", "is_live": True, **dict(who)}
            for number, word in enumerate(words.split(), 1):
                for trial, letter in enumerate(word, 1):
                    result = _LETTERS[letter]
                    made = record(
                        fields["label"],
                        f"jam/eval-{number}",
                        graded(result) if letter in "01" else result,
                        contestant=ContestantInfo(agent="basic", arm=arm, **fields),
                        trial=trial,
                        test=f"test_{arm}_{number}_{trial}",
                        reason=_REASONS.get(letter),
                        is_unproved=letter == "U",
                    )
                    self.planned.append(made)
                    self.records += [] if letter == "-" else [made]
        *candidates, control = arms
        cases = dict.fromkeys(one.case.id for one in self.planned)
        described = {
            "mode": "baseline",
            "skill_name": "jam",
            "skill_folder": "jam",
            "arms": [ArmInfo(name=arm, contestant=f"m ({arm})", about="An arm") for arm in arms],
            "comparisons": [ArmPair(candidate=arm, control=control) for arm in candidates],
            "evals": {
                case: EvalInfo(id=number, name=f"eval-{number}", prompt="Make jam.")
                for number, case in enumerate(cases, 1)
            },
        }
        self.experiment = ExperimentInfo(**described | dict(about))
        self.manifest = manifest(self.planned, experiment=self.experiment)
        self.manifest.planned = {one.test: one.slot for one in self.planned}

    def of(self, arm):
        return [one for one in self.records if one.contestant.arm == arm]

    @property
    def trials(self):
        return ExperimentRecords(self.manifest, self.records)

    def store(self, folder):
        run = Store(folder / "openclaw-results").run(self.manifest.id)
        write_model(run.manifest_file, self.manifest)
        for one in self.records:
            run.save_record(one.slot, one)
        return run

    def report(self, folder):
        (folder / "jam").mkdir(exist_ok=True)
        return report(self.store(folder), self.manifest, folder)
