"""A private MariaDB, for MySQL's clients: the gate in front of it, and the observer behind it."""
