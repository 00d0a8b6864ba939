"""Turning an OpenClaw installation into agents. The installation is only ever read."""
