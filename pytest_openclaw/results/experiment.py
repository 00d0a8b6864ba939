"""What run.json holds of an A/B experiment. With the records, enough to give its verdict."""

from pydantic import BaseModel


class Assertion(BaseModel, frozen=True):
    text: str
    expected: bool = True
    """False when it must not hold."""


class EvalInfo(BaseModel):
    id: int | str
    name: str
    """Unique in the experiment, and safe as a folder's name."""
    prompt: str
    assertions: list[Assertion] = []
    should_trigger: bool | None = None


class ArmInfo(BaseModel):
    name: str
    """Safe as a folder's name."""
    contestant: str
    """The label that its slots and records have."""
    about: str


class Comparison(BaseModel, frozen=True):
    """Arms, by name. The verdict says how the candidate does."""

    candidate: str
    control: str
    must_pass: bool = False
    """Whether an eval that the candidate never passes is an error, whatever the control does."""


class ExperimentInfo(BaseModel):
    mode: str
    against: str | None = None
    """The option, as it was typed."""
    skill_name: str
    skill_folder: str
    """From where pytest was started."""
    arms: list[ArmInfo]
    comparisons: list[Comparison]
    """None in a mode that only measures one arm."""
    evals: dict[str, EvalInfo]
    """By the id of the case. A shard has those of the whole run."""
    is_deterministic: bool = False
    """No model takes part, so one trial tells all."""
    is_smoke: bool = False
    notes: list[str] = []
