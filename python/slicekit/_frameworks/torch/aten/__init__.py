"""The switch that puts slicekit's kernels in the place of PyTorch's own on the CPU.

Most of the kernels are in python/binding/aten.
"""
