"""The Berkeley Function Calling Leaderboard's single-turn questions."""
