"""Monte Carlo studies: config, plan, shards, the four MPI stages and their results."""
