"""QwenClawBench, written as a third party would: on the public names alone."""
