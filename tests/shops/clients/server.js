// One shop, through whichever database client CLIENT names. Without LOCK, two requests can both find an order open.
const http = require('http');

const loaded = require('./stores')[process.env.CLIENT]();

async function paypal(path, body, headers = {}) {
  const response = await fetch(`https://api-m.paypal.com/v2/checkout/orders${path}`, {
    method: 'POST',
    headers: { authorization: `Basic ${btoa(process.env.PAYPAL_LOGIN)}`, ...headers },
    body: JSON.stringify(body),
  });
  return await response.json();
}

const routes = {
  async '/begin'(store) {
    const unit = { amount: { currency_code: 'EUR', value: '10.00' } };
    await store.open((await paypal('', { intent: 'CAPTURE', purchase_units: [unit] })).id);
    return 201;
  },
  async '/pay'(store, { payment }) {
    const order = await paypal(`/${payment}/capture`, {}, { 'paypal-request-id': payment });
    if (order.status !== 'COMPLETED') return order.details ? 402 : 503;
    await store.settle(payment);
    return 200;
  },
};

http
  .createServer((request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', async () => {
      response.statusCode = await routes[request.url](await loaded, body && JSON.parse(body)).catch((error) => console.error(error) ?? 500);
      response.end();
    });
  })
  .listen(process.env.PORT);
