import postgres from 'postgres';

const sql = postgres(process.env.DATABASE_URL);
await sql`create table orders (id serial primary key, payment text, status text default 'open')`;
await sql.end();
