"""Testing a case's checks with cheats, sample answers and damaged results."""
