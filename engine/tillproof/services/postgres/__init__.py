"""A private Postgres, the gate in front of it, and the observer behind it."""
