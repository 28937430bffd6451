"""The engine's side of proto/."""
