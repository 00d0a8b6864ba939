"""What a case and an agent are, and how their files are read."""
