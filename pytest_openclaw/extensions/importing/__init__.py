"""Copying an OpenClaw installation's agents into a project, without their secrets."""
