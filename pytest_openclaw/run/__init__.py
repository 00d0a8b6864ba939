"""A run's settings and plan, and the life of each trial in it."""
