"""Runs a shop in sandboxes, under its adapter, and knows when it has stopped moving."""
