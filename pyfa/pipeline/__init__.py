"""What the steps do: read shards, run the numerical packages on an executor, add up the results."""
