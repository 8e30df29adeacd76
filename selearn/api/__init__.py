"""One file per job, for the commands and for Python."""
