"""Run analyses on Ray. Only the driver and the workers import it."""
