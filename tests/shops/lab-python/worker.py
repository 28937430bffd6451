import os
import time

import psycopg2

time.sleep(60)
with psycopg2.connect(os.environ["DATABASE_URL"]) as db, db.cursor() as cursor:
    cursor.execute("SELECT 1 AS from_child")
