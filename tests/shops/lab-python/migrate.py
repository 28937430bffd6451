from pathlib import Path

import psycopg

from settings import DATABASE

with psycopg.connect(DATABASE) as db:
    db.execute(Path("schema.sql").read_text())
