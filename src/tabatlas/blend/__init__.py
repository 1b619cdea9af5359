"""Runs a plan's learners, and blends them into one predictor with weights, calibration and intervals."""
