"""Numerical tools that know nothing of stopping."""
