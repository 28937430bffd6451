// The one way in which the page is built. A string always becomes a text node.

/** @typedef {Node | string | number | null | undefined | false} Child */

/**
 * @param {string} name A tag, with its classes after dots.
 * @param {Record<string, unknown>} [properties]
 * @param {...(Child | Child[])} children
 * @returns {any}
 */
export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split('.');
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  element.append(...children.flat().flatMap((child) => (child instanceof Node ? child : child || child === 0 ? String(child) : [])));
  return element;
}

/** Sets what is between backticks as code. @param {string} text */
export function prose(text) {
  return text.split('`').map((part, index) => (index % 2 ? h('code', {}, part) : part));
}

/** @param {Record<string, string | number>} values */
export function link(values) {
  const pairs = Object.entries(values).map(([name, value]) => `${name}=${encodeURIComponent(value).replaceAll('%2F', '/')}`);
  return `#${pairs.join('&')}`;
}

/** @param {string} word */
export function tone(word) {
  if (['PASS', 'PROVEN', 'fixed', 'ready', 'not confirmed'].includes(word)) return 'good';
  return ['FAIL', 'REJECTED', 'new', 'remains', 'confirmed', 'critical'].includes(word) ? 'bad' : 'unsure';
}

/** @param {string} word */
export function badge(word) {
  return h(`span.badge.${tone(word)}`, {}, word);
}
