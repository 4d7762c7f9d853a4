"""`gtpsearch eval`."""
