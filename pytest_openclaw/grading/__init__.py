"""From stored evidence to a grade: checks, the judge and the scoring rule."""
