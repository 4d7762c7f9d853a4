"""Alembic's scripts. Revision N brings a store to format version N."""
