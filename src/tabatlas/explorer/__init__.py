"""The interactive guide: a local page on which every number comes from the running library."""
