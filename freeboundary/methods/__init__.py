"""Numerical methods: a problem goes in; numbers, arrays and callables come out."""
