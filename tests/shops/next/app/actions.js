'use server';

import { redirect } from 'next/navigation';
import postgres from 'postgres';

const sql = postgres(process.env.DATABASE_URL);

async function paypal(path, body) {
  const headers = { authorization: `Basic ${btoa(process.env.PAYPAL_LOGIN)}`, 'paypal-request-id': path || crypto.randomUUID() };
  const response = await fetch(`https://api-m.paypal.com/v2/checkout/orders${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
  return await response.json();
}

export async function quote({ sign, count }) {
  return { at: new Date(), small: 'print '.repeat(400), price: `${sign}${count * 5}.00` };
}

export async function order(price, form) {
  const amount = { currency_code: form.get('currency'), value: price.slice(1) };
  const { id } = await paypal('', { intent: 'CAPTURE', purchase_units: [{ amount }] });
  await sql`insert into orders (payment) values (${id})`;
  redirect(`/orders/${id}`);
}

export async function pay(id) {
  if ((await paypal(`/${id}/capture`, {})).status !== 'COMPLETED') return;
  await sql`update orders set status = 'paid' where payment = ${id}`;
  redirect('/done');
}
