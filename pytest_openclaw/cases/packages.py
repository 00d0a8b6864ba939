"""What a case, an agent or a skill wants installed in its image."""

from pytest_openclaw.inputs.schema import OneOrMore, Schema, Text


class Packages(Schema):
    apt: OneOrMore[Text] = ()
    pip: OneOrMore[Text] = ()
    dockerfile: Text | None = None
