"""Users' files and pandas objects in, a checked series out."""
