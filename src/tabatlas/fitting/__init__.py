"""The fits, each one function from training data to a model. Start reading at `blend.fit_blend`."""
