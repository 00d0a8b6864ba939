"""A/B experiments on a skill: their evals, arms and verdict."""
