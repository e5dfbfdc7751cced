"""What the recognition steps do: read shards, run pyfa.asr on the executor, and write the results."""
