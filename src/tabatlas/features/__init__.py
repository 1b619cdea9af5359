"""Typed columns turned into numbers: codes, scalings, target statistics and character n-gram features."""
