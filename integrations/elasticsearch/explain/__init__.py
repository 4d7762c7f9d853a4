"""`gtpsearch explain`: what becomes of each hit of one search, and why."""
