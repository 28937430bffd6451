"""Measures models: what they are asked, how their replies are read, and the statistics. It runs no code."""
