"""Keep a store up to date: notice files that have been fully written, and index them."""
