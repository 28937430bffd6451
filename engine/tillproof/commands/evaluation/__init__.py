"""Grades solutions, and measures the models that write them."""
