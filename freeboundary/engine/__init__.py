"""The finite-difference engine: it knows equations, stretches and schemes, and no problem."""
