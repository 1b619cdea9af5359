"""Synthetic tables drawn from random structural causal models."""
