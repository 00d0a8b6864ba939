"""A skill's scripts, hooks and jobs: reading them, and running them in a trial."""
