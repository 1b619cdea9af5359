"""Pure torch modules: tensors in, tensors out."""
