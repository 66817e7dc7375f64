"""The verbs inside PyTorch's and JAX's transformations."""
