"""Label files, which say which sentences go with which videos."""
