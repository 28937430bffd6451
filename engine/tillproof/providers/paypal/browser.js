// Stands in for PayPal's buttons while a purchase is recorded.
(() => {
  const { approve, button, unsupported } = window.tillproof;

  // An order that the browser itself makes or captures never passes through the shop's server.
  const actions = {
    order: { create: () => unsupported('actions.order.create'), capture: () => unsupported('actions.order.capture') },
    redirect: (url) => location.assign(url),
    resolve: async () => true,
    reject: async () => false,
    enable() {},
    disable() {},
  };

  function Buttons({ onInit, onClick, createOrder, onApprove, onError = console.error } = {}) {
    async function pay() {
      if ((await onClick?.({ fundingSource: 'paypal' }, actions)) === false) return;
      const orderID = await createOrder({ paymentSource: 'paypal' }, actions);
      const { values } = await approve(orderID);
      const data = { orderID, payerID: values['payment.payer_id'], paymentSource: 'paypal' };
      await onApprove?.(data, { ...actions, restart: pay });
    }

    return {
      isEligible: () => true,
      close: async () => {},
      async render(where) {
        button(where, 'Pay with PayPal', () => pay().catch(onError));
        onInit?.({}, actions);
      },
    };
  }

  const absent = () => ({ isEligible: () => false, render: async () => {} });
  window[document.currentScript?.dataset.namespace ?? 'paypal'] = {
    Buttons,
    Messages: absent,
    Marks: absent,
    CardFields: absent,
    FUNDING: { PAYPAL: 'paypal', CARD: 'card' },
  };
})();
