"""The tillproof command."""
