"""The engine's one event loop, and the servers that a shop talks to."""
