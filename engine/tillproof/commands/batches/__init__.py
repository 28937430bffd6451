"""Scans many targets, here or on a cluster."""
