"""Where OpenClaw runs: a Docker container or a local folder, behind one interface."""
