"""The pytest side. It is loaded in every project, so all heavy imports wait for a first case."""

pytest_plugins = [
    "pytest_openclaw.plugin.options",
    "pytest_openclaw.plugin.collection",
    "pytest_openclaw.plugin.formats",
    "pytest_openclaw.plugin.variants",
    "pytest_openclaw.plugin.skills",
    "pytest_openclaw.plugin.fixtures",
    "pytest_openclaw.plugin.session",
]
