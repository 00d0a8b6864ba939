"""One run on many machines: xdist workers that share no disk, and shards that are merged later."""
