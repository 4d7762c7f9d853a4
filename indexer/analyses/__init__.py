"""Analyses: what is computed for each video. There is one module for each kind."""
