"""The real Redis, on the virtual clock, behind a gate."""
