"""The compiled kernels of freeboundary. Each .pyx lies beside its header and its stub."""
