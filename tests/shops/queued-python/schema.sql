CREATE TABLE orders (id serial PRIMARY KEY, payment text UNIQUE NOT NULL, status text NOT NULL DEFAULT 'open');
CREATE TABLE grants (order_id int NOT NULL);
