"""The one model-file format."""
