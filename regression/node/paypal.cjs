// As much of PayPal's Orders API as a purchase needs.
class Provider {
  settings = { 'paypal.client_id': 'id', 'paypal.client_secret': 'secret', 'paypal.webhook_id': 'webhook' };
  /** How the next capture goes: `decline`, `pending` or `declined_capture`. */
  outcome = '';
  /** @type {any[]} */
  payments = [];
  /** @type {{ type: string, body: string }[]} */
  events = [];

  /** @param {string} method @param {URL} url @param {any} headers @param {string} body */
  answer(method, { pathname }, headers, body) {
    const [id, action] = pathname.split('/').slice(4);
    const payment = this.find(id);
    if (pathname === '/v1/oauth2/token') return [200, { access_token: 'token', token_type: 'Bearer', expires_in: 32400 }];
    if (pathname.endsWith('/verify-webhook-signature')) return [200, { verification_status: 'SUCCESS' }];
    if (pathname === '/v2/checkout/orders') return [201, this.create(JSON.parse(body), headers['paypal-request-id'])];
    if (!payment) return [404, { name: 'RESOURCE_NOT_FOUND', details: [{ issue: 'INVALID_RESOURCE_ID' }] }];
    if (action === 'capture') return this.capture(payment, headers['paypal-request-id']);
    return method === 'PATCH' ? [204] : [200, id === payment.order.id ? payment.order : payment.capture];
  }

  /** @param {any} asked @param {string} [key] */
  create(asked, key) {
    const earlier = this.payments.find((payment) => key && payment.madeWith === key);
    if (earlier) return earlier.order;
    const id = `ORDER${this.payments.length + 1}`;
    const links = ['approve', 'payer-action'].map((rel) => ({ rel, href: `https://www.paypal.com/checkoutnow?token=${id}` }));
    const back = (asked.application_context ?? asked.payment_source?.paypal?.experience_context)?.return_url;
    const order = { id, intent: asked.intent, status: 'CREATED', purchase_units: asked.purchase_units, links };
    this.payments.push({ order, back, madeWith: key, charged: 0 });
    return order;
  }

  /** @param {any} payment @param {string} [key] */
  capture(payment, key) {
    const { order } = payment;
    const refuse = (/** @type {string} */ issue) => [422, { name: 'UNPROCESSABLE_ENTITY', details: [{ issue }] }];
    if (order.status === 'COMPLETED') return key && key === payment.key ? [200, order] : refuse('ORDER_ALREADY_CAPTURED');
    if (order.status !== 'APPROVED') return refuse('ORDER_NOT_APPROVED');
    const { outcome } = this;
    this.outcome = '';
    if (outcome === 'decline') return refuse('INSTRUMENT_DECLINED');
    const [{ amount, custom_id, invoice_id }] = order.purchase_units;
    const capture = { id: `CAPTURE-${order.id}`, amount, custom_id, invoice_id, supplementary_data: { related_ids: { order_id: order.id } } };
    Object.assign(payment, { key, capture });
    order.status = 'COMPLETED';
    order.purchase_units[0].payments = { captures: [capture] };
    this.become(payment, outcome === 'pending' ? 'PENDING' : outcome ? 'DECLINED' : 'COMPLETED');
    return [201, order];
  }

  /** @param {any} payment @param {string} status */
  become(payment, status) {
    payment.capture.status = status;
    if (status === 'COMPLETED') payment.charged = Number(payment.capture.amount.value);
    for (const name of status === 'DECLINED' ? ['DENIED', status] : [status]) this.emit(`PAYMENT.CAPTURE.${name}`, payment.capture);
  }

  /** @param {string} type @param {object} resource */
  emit(type, resource) {
    this.events.push({ type, body: JSON.stringify({ id: `WH-${this.events.length + 1}`, event_type: type, resource }) });
  }

  approve() {
    const { order } = this.payments.at(-1);
    if (order.payer) return;
    Object.assign(order, { status: 'APPROVED', payer: { payer_id: 'PAYER1', email_address: 'buyer@example.com' } });
    this.emit('CHECKOUT.ORDER.APPROVED', order);
  }

  /** Ends each pending capture. @param {boolean} completes */
  resolve(completes) {
    for (const payment of this.payments) {
      if (payment.capture?.status === 'PENDING') this.become(payment, completes ? 'COMPLETED' : 'DECLINED');
    }
  }

  /** @param {string} id */
  find(id) {
    return this.payments.find(({ order, capture }) => id && [order.id, capture?.id].includes(id));
  }

  charges() {
    return this.payments.filter((payment) => payment.charged);
  }

  values() {
    return { 'payment.id': this.payments.at(-1).order.id, 'payment.payer_id': 'PAYER1' };
  }

  returnUrl() {
    const { back, order } = this.payments.at(-1);
    return back && `${back}${back.includes('?') ? '&' : '?'}token=${order.id}&PayerID=PAYER1`;
  }

  sign() {
    const names = ['Transmission-Id', 'Transmission-Time', 'Transmission-Sig', 'Cert-Url', 'Auth-Algo'];
    return Object.fromEntries(names.map((name) => [`PayPal-${name}`, 'stub']));
  }
}

module.exports = { Provider };
