"""Fit the shipped bank, adapter, calibration and head. docs/model-card.md has the recipe."""
