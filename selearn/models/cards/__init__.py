"""Cards: weighted rules as text that a person can read, add up and edit. docs/export.md describes them."""
