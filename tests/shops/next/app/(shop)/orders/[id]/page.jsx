'use client';

import { useParams } from 'next/navigation';
import { pay } from '../../../actions';

export default function Order() {
  const { id } = useParams();
  return <button value={id} onClick={() => pay(id)}>Pay</button>;
}
