"""The scikit-learn estimators: one base, and thin shells over it."""
