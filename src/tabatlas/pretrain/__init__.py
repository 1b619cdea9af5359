"""Pretraining of the in-context network on synthetic tables.

A recipe (`recipe.py`) says how large the network and the tables are. `prior` draws random tables, `episodes.py` makes
batches of them, `trainer.py` learns from one batch at a time, and `run.py` repeats that and saves the results.
"""
