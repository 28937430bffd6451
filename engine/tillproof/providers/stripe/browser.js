// Stands in for Stripe.js while a purchase is recorded. No card is asked for.
(() => {
  const { approve, button, find, unsupported } = window.tillproof;

  function element(type) {
    const listeners = [];
    const self = {
      mount(where) {
        find(where).append('A simulated card');
        setTimeout(() => {
          const news = { elementType: type, complete: true, empty: false, value: { type: 'card' } };
          listeners.filter(([event]) => ['ready', 'change'].includes(event)).forEach(([, listener]) => listener(news));
        });
      },
      on(event, listener) {
        listeners.push([event, listener]);
        return self;
      },
    };
    self.once = self.addEventListener = self.on;
    for (const name of ['off', 'update', 'unmount', 'destroy', 'clear', 'focus', 'blur']) self[name] = () => self;
    return self;
  }

  function elements({ clientSecret } = {}) {
    const made = {};
    return {
      clientSecret,
      create: (type) => (made[type] = element(type)),
      getElement: (type) => made[type.__elementType ?? type] ?? null,
      submit: async () => ({}),
      fetchUpdates: async () => ({}),
      update() {},
    };
  }

  function intent(secret, status) {
    return { paymentIntent: { id: secret.split('_secret_')[0], object: 'payment_intent', client_secret: secret, status } };
  }

  async function confirmCardPayment(secret) {
    const { isCaptured } = await approve(secret);
    sessionStorage.setItem(secret, isCaptured ? 'succeeded' : 'requires_capture');
    return retrievePaymentIntent(secret);
  }

  async function retrievePaymentIntent(secret) {
    return intent(secret, sessionStorage.getItem(secret) ?? 'requires_payment_method');
  }

  function goBack({ return_url: url }, kind, { id, client_secret: secret }) {
    const back = new URL(url);
    back.searchParams.set(kind, id);
    back.searchParams.set(`${kind}_client_secret`, secret);
    back.searchParams.set('redirect_status', 'succeeded');
    location.assign(back);
    return new Promise(() => {});
  }

  async function confirmPayment({ elements, clientSecret = elements.clientSecret, confirmParams, redirect }) {
    const result = await confirmCardPayment(clientSecret);
    return redirect === 'if_required' ? result : goBack(confirmParams, 'payment_intent', result.paymentIntent);
  }

  async function confirmCardSetup(secret) {
    const { values } = await approve(secret);
    const id = secret.split('_secret_')[0];
    return { setupIntent: { id, object: 'setup_intent', client_secret: secret, status: 'succeeded', payment_method: values['payment.method'] } };
  }

  async function confirmSetup({ elements, clientSecret = elements.clientSecret, confirmParams, redirect }) {
    const result = await confirmCardSetup(clientSecret);
    return redirect === 'if_required' ? result : goBack(confirmParams, 'setup_intent', result.setupIntent);
  }

  async function checkOut(session, onComplete) {
    const { url } = await approve(session);
    if (url) location.assign(url);
    else onComplete?.();
    return new Promise(() => {});
  }

  async function initEmbeddedCheckout({ clientSecret, fetchClientSecret, onComplete }) {
    const secret = clientSecret ?? (await fetchClientSecret());
    return { mount: (where) => button(where, 'Pay with Stripe', () => checkOut(secret, onComplete)), unmount() {}, destroy() {} };
  }

  window.Stripe = () => ({
    elements,
    confirmCardPayment,
    confirmPayment,
    confirmCardSetup,
    confirmSetup,
    retrievePaymentIntent,
    initEmbeddedCheckout,
    createEmbeddedCheckoutPage: initEmbeddedCheckout,
    redirectToCheckout: ({ sessionId }) => (sessionId ? checkOut(sessionId) : unsupported('a Checkout with no session')),
    createPaymentMethod: () => unsupported('createPaymentMethod'),
    createToken: () => unsupported('createToken'),
  });
})();
