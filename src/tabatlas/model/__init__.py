"""Fitted models: all that is needed to go from a table to predictions and maps. Their attributes are public."""
