// `create` makes an order with PayPal's own Node SDK; `capture ID` finishes it.
const { Client, Environment, OrdersController, PaymentsController } = require('@paypal/paypal-server-sdk');

const client = new Client({
  environment: Environment.Sandbox,
  clientCredentialsAuthCredentials: { oAuthClientId: process.env.ID, oAuthClientSecret: process.env.SECRET },
});
const orders = new OrdersController(client);
const [action, id] = process.argv.slice(2);

(async () => {
  if (action === 'create') {
    const purchaseUnits = [{ amount: { currencyCode: 'USD', value: '25.99' } }];
    const { result } = await orders.createOrder({ body: { intent: 'CAPTURE', purchaseUnits } });
    console.log(`created ${result.status}`);
    return;
  }
  console.log(`fetched ${(await orders.getOrder({ id })).result.status}`);
  const { result } = await orders.captureOrder({ id, paypalRequestId: 'first' });
  const captureId = result.purchaseUnits[0].payments.captures[0].id;
  const capture = (await new PaymentsController(client).getCapturedPayment({ captureId })).result;
  console.log(`captured ${capture.status} ${capture.amount.value}`);
  console.log(`replayed ${(await orders.captureOrder({ id, paypalRequestId: 'first' })).statusCode}`);
  await orders.captureOrder({ id }).catch((error) => console.log(`refused ${error.result.details[0].issue}`));
})();
