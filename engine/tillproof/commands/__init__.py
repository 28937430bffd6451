"""Whole jobs: scan a shop, prove a patch."""
