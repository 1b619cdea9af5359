"""Reads and writes files and dataframes, and infers the schema, which says what each column is and why."""
