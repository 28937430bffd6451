"""A mail server that takes every mail."""
