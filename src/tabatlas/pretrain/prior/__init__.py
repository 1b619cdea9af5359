"""The prior: the distribution of synthetic tables that the in-context network is pretrained on.

Each table comes from a random structural causal model. `mechanism.py` builds its graph, `functions.py` holds the
functions on the graph's edges, `converters.py` turns hidden values into columns, and `screen.py` rejects tables in
which there is nothing to learn. The probabilities and ranges in these modules are the definition of the prior.
"""
