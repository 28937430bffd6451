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

({ pay, verify })[process.argv[2]](...process.argv.slice(3));
