"""Pretraining of the in-context network on synthetic tables."""
