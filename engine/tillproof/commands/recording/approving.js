// What the stand-ins for the providers' scripts share.
window.tillproof = {
  find: (where) => (typeof where === 'string' ? document.querySelector(where) : where),

  button(where, text, pressed) {
    const button = Object.assign(document.createElement('button'), { type: 'button', textContent: text, onclick: pressed });
    window.tillproof.find(where).append(button);
  },

  /** Asks the user, and then the simulator. `payment` is any text that holds the payment's id. */
  async approve(payment) {
    const dialog = document.body.appendChild(document.createElement('dialog'));
    dialog.append('This payment is simulated by tillproof. ');
    dialog.oncancel = (event) => event.preventDefault();
    await new Promise((pressed) => {
      window.tillproof.button(dialog, 'Approve', pressed);
      dialog.showModal();
    });
    dialog.remove();
    const asked = { method: 'POST', headers: { Accept: 'application/json' } };
    const response = await fetch(`/.tillproof/approve?payment=${encodeURIComponent(payment)}`, asked);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  },

  unsupported(what) {
    const message = `tillproof cannot record ${what}. Write this shop's flows into its target file.`;
    alert(message);
    throw new Error(message);
  },
};
