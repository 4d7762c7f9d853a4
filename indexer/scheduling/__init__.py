"""Decide what to compute and in which order, and save what comes back."""
