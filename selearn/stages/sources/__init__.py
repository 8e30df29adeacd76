"""Where the rows of a trial come from: a target function, a table, or a user's generator."""
