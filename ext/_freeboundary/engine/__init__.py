"""The finite-difference march."""
