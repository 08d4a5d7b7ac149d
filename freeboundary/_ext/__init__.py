"""Compiled kernels. Their sources are in ext/; the C-level headers and type stubs are here."""
