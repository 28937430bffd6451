"""Turns a finding into a test that needs no tillproof, and into texts for the shop's maintainers."""
