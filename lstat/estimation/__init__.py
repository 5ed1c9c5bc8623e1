"""Series in, estimates out: kernels, windows, contrasts and the optimiser."""
