"""Hosts a single function in place of a shop, in the world of the evaluation's tasks."""
