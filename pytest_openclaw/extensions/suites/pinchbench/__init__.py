"""PinchBench."""
