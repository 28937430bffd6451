'use client';

import { order, quote } from './actions';

export default function Home() {
  const buy = async (form) => order((await quote({ sign: '$', count: 2 })).price, form);
  return <form action={buy}><button name="currency" value="USD">Buy</button></form>;
}
