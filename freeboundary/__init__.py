"""Optimal stopping boundaries for Bayesian sequential tests, to a named accuracy."""
