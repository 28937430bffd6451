"""Drafts a target file by reading a shop. Nothing of the shop is run."""
