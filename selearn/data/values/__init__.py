"""What one value means, whatever table it stands in. Nothing here knows of files, options or models."""
