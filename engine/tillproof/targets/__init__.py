"""The target file, the shop's source, and patches to it."""
