"""What a case, an agent or a skill wants installed in its image."""

import re
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator

from pytest_openclaw.inputs.schema import InnerPath, OneOrMore, Schema, Text
from pytest_openclaw.text import quoted

# To apt, a closing - means "remove", and a slash or a .deb means a file.
_APT = re.compile(
    r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](?<!\.deb)(:[a-z0-9]+)?(=\d[\w.+~:-]*(?<!-))?", re.A
)
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".txt")


def _apt_package(text: str) -> str:
    if not _APT.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} is not one Debian package, such as jq or jq=1.6-2.1. "
            "Write several as [jq, sqlite3]."
        )
    return text


def _pip_package(text: str) -> str:
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        raise ValueError(
            f"{quoted(text)} is not one Python package, such as pandas or pandas==2.2.3. "
            'Write several as [openpyxl, "pandas>=2,<3"].'
        ) from None
    if wanted.url or wanted.name.lower().endswith(_ARCHIVES):
        raise ValueError(f"{quoted(text)} is a file or an address. A Dockerfile can install those.")
    return str(wanted)


class Packages(Schema):
    apt: OneOrMore[Annotated[Text, AfterValidator(_apt_package)]] = ()
    pip: OneOrMore[Annotated[Text, AfterValidator(_pip_package)]] = ()
    dockerfile: InnerPath | None = None
    """From the folder of the file that names it."""
