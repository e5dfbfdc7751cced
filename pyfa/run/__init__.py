"""Settings, step records, the executor and the launcher: what makes a run resumable."""
