"""The jobs that an agent leaves in OpenClaw's scheduler."""
