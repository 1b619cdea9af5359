"""Files and dataframes in and out, and the schema: what each column is, and why."""
