"""ClawProBench."""
