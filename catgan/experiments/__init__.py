"""The two papers' experiments, as grids of runs."""
