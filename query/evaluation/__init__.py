"""Score searches and thumbnails against labels."""
