"""The in-context learner: pretrained weights, a context, and an ensemble of views."""
