"""How work runs: compiled kernels, threads, progress, and shards of rows that may live elsewhere."""
