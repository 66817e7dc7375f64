"""The backend for `torch.compile`, which makes a gather, a product and a scatter one call."""
