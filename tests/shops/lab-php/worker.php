<?php

sleep(60);
pg_query(pg_connect(getenv('DATABASE_URL')), 'SELECT 1 AS from_child');
