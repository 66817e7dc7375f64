"""What the bridges to PyTorch and JAX have in common. It imports neither."""
