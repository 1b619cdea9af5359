"""Validation splits, the time budget, and the weighted blend of the learners."""
