"""Other projects' suites, each loaded as cases with its own scoring rule."""
