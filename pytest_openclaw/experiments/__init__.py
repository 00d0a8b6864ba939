"""A/B experiments on a skill: its evals, the arms, the proof of each, and the verdict."""
