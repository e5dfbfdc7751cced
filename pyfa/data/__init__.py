"""Making and rearranging data directories: what the tools in utils/ do."""
