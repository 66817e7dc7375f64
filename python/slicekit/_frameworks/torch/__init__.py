"""The verbs under autograd, `torch.func`, `torch.compile` and `torch.export`."""
