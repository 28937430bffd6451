const stripe = require('stripe')(process.env.KEY);

async function pay() {
  const customer = await stripe.customers.create({ email: 'buyer@example.com' });
  const sale = { amount: 2599, currency: 'usd', customer: customer.id, confirm: true, payment_method: 'pm_card_visa' };
  const paid = await stripe.paymentIntents.create(sale);
  console.log('paid', paid.status, paid.lastResponse.headers['idempotent-replayed']);
  const declined = await stripe.paymentIntents.create({ ...sale, payment_method: 'pm_card_chargeDeclined' }).catch((e) => e);
  console.log('declined', declined instanceof stripe.errors.StripeCardError && declined.payment_intent.status);
  const refund = await stripe.refunds.create({ payment_intent: paid.id, amount: 599, expand: ['charge'] });
  console.log('refunded', refund.charge.amount_refunded);
  process.exit(); // or it would wait out the SDK's timeout of 80 seconds
}

async function subscribe() {
  const customer = await stripe.customers.create({ email: 'buyer@example.com' });
  const setup = await stripe.setupIntents.create({ customer: customer.id, confirm: true, payment_method: 'pm_card_visa' });
  const price = await monthly(900);
  const made = await stripe.subscriptions.create({
    customer: customer.id, items: [{ price }], default_payment_method: setup.payment_method, trial_period_days: 7,
  });
  console.log(made.status);
  process.exit();
}

async function monthly(cents) {
  const recurring = { interval: 'month' };
  return (await stripe.prices.create({ currency: 'usd', unit_amount: cents, recurring, product_data: { name: 'Plan' } })).id;
}

async function manage(deed) {
  const [subscription] = (await stripe.subscriptions.list({ status: 'all' })).data;
  const { id, latest_invoice: invoice, items: { data: [item] } } = subscription;
  if (deed === 'pay') await stripe.invoices.pay(invoice);
  if (deed === 'upgrade') await stripe.subscriptions.update(id, { items: [{ id: item.id, price: await monthly(2900) }], proration_behavior: 'none' });
  if (deed === 'cancel') await stripe.subscriptions.update(id, { cancel_at_period_end: true });
  const invoices = await stripe.invoices.list({ subscription: id, limit: 1 }).autoPagingToArray({ limit: 10 });
  console.log((await stripe.subscriptions.retrieve(id)).status, ...invoices.map((one) => one.amount_paid));
  process.exit();
}

function verify(...deliveries) {
  for (const [signature, body] of deliveries.map((delivery) => delivery.split(':'))) {
    try {
      console.log(stripe.webhooks.constructEvent(Buffer.from(body, 'base64'), signature, process.env.SECRET).type);
    } catch (error) {
      if (!(error instanceof stripe.errors.StripeSignatureVerificationError)) throw error;
      console.log('refused');
    }
  }
}

({ pay, subscribe, manage, verify })[process.argv[2]](...process.argv.slice(3));
