"""What a config may say, and reading one from YAML or Python."""
