"""Testing a case's checks: right answers must pass, and cheats and damaged results must fail."""
