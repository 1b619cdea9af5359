"""Networks that are trained on the table itself: their inputs, the one training loop, and the learner."""
