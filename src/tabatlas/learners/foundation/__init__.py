"""Other makers' foundation models, through their own packages."""
