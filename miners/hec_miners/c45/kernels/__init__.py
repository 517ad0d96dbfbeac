"""The compiled parts of C4.5. Only tasks that are running import these."""
