"""The vector index in FAISS files."""
