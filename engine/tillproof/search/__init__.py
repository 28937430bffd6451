"""Schedules, and ways to explore and shrink them. Nothing here knows of SQL, HTTP or payments."""
