"""How rows are held out, and what each row may learn from. This is decided here and nowhere else."""
