"""Each suite's `run` measures what the user chose, and yields tables."""
