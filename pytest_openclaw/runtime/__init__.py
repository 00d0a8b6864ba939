"""Talking to OpenClaw: its config, its gateway and one attempt's turns."""
