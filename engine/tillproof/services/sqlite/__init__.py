"""SQLite: a file that the shop opens by itself. It is observed and reset, but its statements pass no gate."""
