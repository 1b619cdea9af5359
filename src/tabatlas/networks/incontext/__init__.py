"""The in-context network of TabICLv2 (Qu et al. 2026, arXiv:2602.11139)."""
