"""What grows a model from an encoded table."""
