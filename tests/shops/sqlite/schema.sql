CREATE TABLE orders (id integer PRIMARY KEY AUTOINCREMENT, payment text UNIQUE, status text DEFAULT 'open');
CREATE TABLE grants (order_id integer NOT NULL);
CREATE TABLE books (sku text PRIMARY KEY, stock integer) WITHOUT ROWID;
INSERT INTO books VALUES ('atlas', 50);
