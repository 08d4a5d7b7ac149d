"""Crank-Nicolson and projected SOR on the variational inequality."""
