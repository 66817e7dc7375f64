"""Kernels that stand in for PyTorch's own on the CPU, and the switch that registers them."""
