CREATE TABLE orders (payment varchar(40) PRIMARY KEY, status varchar(10) NOT NULL DEFAULT 'open');
CREATE TABLE grants (payment varchar(40) NOT NULL);
