"""The public functions, for the commands and for Python. `options` declares what they take."""
