"""Typed columns turned into numbers: codes, scalings, target statistics and spelling vectors."""
