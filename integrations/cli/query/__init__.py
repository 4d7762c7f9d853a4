"""`gtpsearch query`."""
