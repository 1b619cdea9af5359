"""The neural networks, as pure torch modules: they take tensors and return tensors, and know nothing of tables."""
