"""The `freeboundary` command."""
