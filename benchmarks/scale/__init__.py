"""Benchmarks of large libraries."""
