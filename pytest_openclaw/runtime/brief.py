"""What every attempt at a trial starts from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from pytest_openclaw.cases.director import Director
from pytest_openclaw.cases.rigging import Rigging
from pytest_openclaw.cases.toolbox import Toolbox
from pytest_openclaw.relay.ledger import Ledger
from pytest_openclaw.relay.traffic import Limits, Scene, Source
from pytest_openclaw.runtime.instance import Blueprint
from pytest_openclaw.services.plan import Services
from pytest_openclaw.workspace.tree import Tree


@dataclass(frozen=True)
class Brief:
    blueprint: Blueprint
    seed: Tree
    site: Tree
    services: Services | None
    rigging: Rigging | None
    source: Callable[[Scene], Source]
    limits: Limits
    may_share: bool
    will_browse: bool
    may_name_tabs: bool
    """If so, it needs a gateway that has not browsed."""
    successor: Blueprint | None
    """The next trial's, to start while this one waits for its model."""
    key_paths: Collection[str]
    ledger: Ledger
    director: Director = field(default_factory=Director)
    tools: Toolbox | None = None
    case_folder: Path = Path()
    """Where the code of its tools is."""
