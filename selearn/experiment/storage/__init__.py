"""The trial store, and the files of a run folder."""
