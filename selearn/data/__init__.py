"""Reading tables, and encoding them once as codes and a schema."""
