"""Running OpenClaw itself: its config by version, its gateway, and reusing an instance."""
