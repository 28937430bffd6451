CREATE TABLE orders (id serial PRIMARY KEY, payment text UNIQUE NOT NULL, status text NOT NULL DEFAULT 'open');
CREATE TABLE grants (order_id int NOT NULL);
CREATE TABLE counters (id int PRIMARY KEY, value int NOT NULL DEFAULT 0);
INSERT INTO counters VALUES (1), (2);
