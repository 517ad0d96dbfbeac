"""The `hec` command."""
