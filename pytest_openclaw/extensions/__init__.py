"""Other suites, A/B experiments, validation, importing and authoring. None imports another."""
