"""The outside hosts that a shop calls."""
