"""What a shop connects to: a database, a mail server and outside hosts."""
