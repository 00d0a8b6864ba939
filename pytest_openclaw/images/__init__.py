"""Images with more in them than their base: packages, Dockerfiles and OpenClaw itself."""
