"""Other projects' suites. Each is a loader and a scoring rule."""
