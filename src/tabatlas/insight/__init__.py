"""What a fitted model shows of the table: maps of categories, importance, and the evidence of validation."""
