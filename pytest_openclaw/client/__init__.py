"""OpenClaw from plain Python. Nothing here imports pytest."""
