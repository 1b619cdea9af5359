"""Which learners run, and with what settings. This is decided here and nowhere else, and never by the clock."""
