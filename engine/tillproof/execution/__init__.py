"""Plays one case against a live shop and records its history."""
