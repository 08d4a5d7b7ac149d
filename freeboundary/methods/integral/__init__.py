"""The sequential test's boundaries from their integral equations, with no grid in space."""
