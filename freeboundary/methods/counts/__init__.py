"""Backward recursions for a Poisson rate. They follow each count exactly, so they have no grid."""
