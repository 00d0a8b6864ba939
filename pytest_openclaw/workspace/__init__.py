"""A workspace's files held in memory: from a folder, from a sandbox, in an archive."""
