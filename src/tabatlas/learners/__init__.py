"""One protocol for every model, and the models behind it."""
