// As much of Stripe's API as a purchase needs, where the buyer confirms a PaymentIntent or pays a Checkout Session.
const { createHmac } = require('node:crypto');

const SECRET = 'whsec_stub';

class Provider {
  settings = { 'stripe.secret_key': 'sk_test_stub', 'stripe.publishable_key': 'pk_test_stub', 'stripe.webhook_secret': SECRET };
  /** How the next payment goes: `decline`, `pending` or `declined_capture`. */
  outcome = '';
  /** @type {any[]} */
  payments = [];
  /** @type {{ type: string, body: string }[]} */
  events = [];

  /** @param {string} method @param {URL} url @param {any} headers @param {string} body */
  answer(method, { pathname, search }, headers, body) {
    const [kind, id, action] = pathname.replace('/checkout', '').split('/').slice(2);
    if (kind === 'customers') return [200, { id: 'cus_1', object: method === 'GET' && !id ? 'list' : 'customer', data: [] }];
    const payment = method === 'POST' && !id ? this.create(kind, new URLSearchParams(body), headers['idempotency-key']) : this.find(id);
    if (!payment) return [404, { error: { type: 'invalid_request_error', code: 'resource_missing' } }];
    const { intent, session } = payment;
    if (action === 'expire' || action === 'cancel') {
      if (intent.status !== 'requires_payment_method') return [400, { error: { type: 'invalid_request_error' } }];
      intent.status = 'canceled';
      if (session) session.status = 'expired';
    }
    const isExpanded = search.includes('payment_intent');
    return [200, kind === 'sessions' ? { ...session, ...(isExpanded && { payment_intent: intent }) } : intent];
  }

  /** @param {string} kind @param {URLSearchParams} form @param {string} [key] */
  create(kind, form, key) {
    const earlier = this.payments.find((payment) => key && payment.key === key);
    if (earlier) return earlier;
    const under = (/** @type {string} */ name) =>
      Object.fromEntries([...form].filter(([k]) => k.startsWith(`${name}[`)).map(([k, v]) => [k.slice(name.length + 1, -1), v]));
    const number = this.payments.length + 1;
    const item = (/** @type {string} */ name, n = 0) => form.get(`line_items[${n}]${name}`);
    let amount = Number(form.get('amount'));
    for (let n = 0; item('[quantity]', n); n++) amount += Number(item('[quantity]', n)) * Number(item('[price_data][unit_amount]', n));
    const currency = (form.get('currency') ?? item('[price_data][currency]'))?.toLowerCase();
    const intent = {
      id: `pi_${number}`, object: 'payment_intent', client_secret: `pi_${number}_secret`, status: 'requires_payment_method',
      amount, currency, metadata: under(kind === 'sessions' ? 'payment_intent_data[metadata]' : 'metadata'),
    };
    const session = kind === 'sessions' && {
      id: `cs_${number}`, object: 'checkout.session', url: `https://checkout.stripe.com/c/pay/cs_${number}`, status: 'open',
      payment_status: 'unpaid', payment_intent: intent.id, amount_total: amount, currency, metadata: under('metadata'),
      client_reference_id: form.get('client_reference_id'), success_url: form.get('success_url'),
    };
    this.payments.push({ intent, session, key, charged: 0 });
    return this.payments.at(-1);
  }

  /** @param {any} payment @param {string} status @param {string} [news] The session's event. */
  become(payment, status, news) {
    const { intent, session } = payment;
    intent.status = status;
    if (status === 'succeeded') payment.charged = intent.amount_received = intent.amount;
    this.emit(`payment_intent.${status === 'requires_payment_method' ? 'payment_failed' : status}`, intent);
    if (!session || !news) return;
    Object.assign(session, { status: 'complete', payment_status: payment.charged ? 'paid' : 'unpaid' });
    this.emit(`checkout.session.${news}`, session);
  }

  /** @param {string} type @param {object} object */
  emit(type, object) {
    this.events.push({ type, body: JSON.stringify({ id: `evt_${this.events.length + 1}`, object: 'event', type, data: { object } }) });
  }

  approve() {
    const { outcome } = this;
    const payment = this.payments.at(-1);
    this.outcome = '';
    if (payment.intent.status !== 'requires_payment_method') return;
    if (outcome === 'decline') this.become(payment, 'requires_payment_method');
    else this.become(payment, outcome ? 'processing' : 'succeeded', 'completed');
    if (outcome === 'declined_capture') this.resolve(false);
  }

  /** Ends each pending payment. @param {boolean} completes */
  resolve(completes) {
    const [status, news] = completes ? ['succeeded', 'succeeded'] : ['requires_payment_method', 'failed'];
    for (const payment of this.payments) if (payment.intent.status === 'processing') this.become(payment, status, `async_payment_${news}`);
  }

  /** @param {string} id */
  find(id) {
    return this.payments.find(({ intent, session }) => id && [intent.id, session.id].includes(id));
  }

  charges() {
    return this.payments.filter((payment) => payment.charged);
  }

  values() {
    const { intent, session } = this.payments.at(-1);
    return { 'payment.id': (session || intent).id, 'payment.client_secret': intent.client_secret };
  }

  returnUrl() {
    const { session } = this.payments.at(-1);
    return session.success_url?.replace('{CHECKOUT_SESSION_ID}', session.id);
  }

  /** @param {string} body */
  sign(body) {
    const time = Math.floor(Date.now() / 1000);
    return { 'Stripe-Signature': `t=${time},v1=${createHmac('sha256', SECRET).update(`${time}.${body}`).digest('hex')}` };
  }
}

module.exports = { Provider };
