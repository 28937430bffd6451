// Lays the page out, and follows its address: #finding=race/I3, or #run=NAME&step=12.
import { badge, h, link, prose, tone } from './elements.js';
import { Replay } from './replay.js';

const PAGE_OF_RUNS = 50;

const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
const replay = new Replay(data.playbacks, data.texts);
/** @type {any[]} Every finding that has a card. */
const everyFinding = data.causes.flatMap((/** @type {any} */ cause) => [cause, ...cause.others]);
/** @type {Map<string, HTMLDetailsElement>} */
const cards = new Map();
const plural = (/** @type {number} */ count, /** @type {string} */ noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** @param {any} one */
function answer(one) {
  return h(`p.${one.tone}`, {}, one.when && `${one.when}: `, h('b', {}, one.answer), ' ', prose(one.why));
}

/** @param {any} one */
function heading(one) {
  return [one.severity && badge(one.severity), h('b.said', {}, prose(one.headline)), h('span.id', {}, one.id), one.label && badge(one.label)];
}

function verdict() {
  const left = data.causes.filter((/** @type {any} */ cause) => cause.label === 'remains').flatMap((/** @type {any} */ cause) => [cause.id, ...cause.also]);
  return h(`header.verdict.${tone(data.word)}`, {},
    h('p.brand', {}, 'tillproof'),
    data.isProof
      ? h('h1', {}, h('span.target', {}, `${data.target}: the patch is`), ' ', h('span.word', {}, data.word))
      : h('h1', {}, h('span.word', {}, data.word), ' ', h('span.target', {}, data.target)),
    data.lead.length > 0 && h('div.lead', {}, h('h2', {}, 'Can this shop lose money?'), data.lead.map(answer)),
    data.diff && h('p', {}, h('a', { href: '#proof' }, 'Read the patch')),
    h('p.bound', {}, `${plural(data.runs.length, 'run')}: ${data.bound}`),
    left.length > 0 && h('p.bound', {}, `Still there: ${[...new Set(left)].join(', ')}`),
    h('ul.reasons', {}, data.reasons.map((/** @type {string} */ reason) => h('li', {}, prose(reason)))));
}

function grid() {
  /** @param {any} side @param {string} scenario @param {string} invariant */
  function cell({ side, cells }, scenario, invariant) {
    const [failing, unknown, all, held] = cells[scenario]?.[invariant] ?? [0, 0, 0, 0];
    const [kind, sign] = failing ? ['bad', '✕'] : unknown || !all ? ['unsure', '?'] : held ? ['good', '·'] : ['idle', ''];
    const title = `${side ? `${side}: ` : ''}${scenario}/${invariant}: ${failing} failing and ${unknown} UNKNOWN of ${plural(all, 'run')}${kind === 'idle' ? '; not exercised' : ''}`;
    const own = everyFinding.filter((one) => one.side === side && one.id.split('+')[0] === `${scenario}/${invariant}`);
    const shown = failing && (own.find((one) => !one.id.includes('+')) ?? own[0]);
    return h(`${shown ? 'a' : 'span'}.cell.${kind}`, { title, ariaLabel: title, ...(shown ? { href: link({ finding: shown.key }) } : { role: 'img' }) }, sign);
  }
  const scenarios = Object.keys(data.grids[0].cells);
  const heads = data.invariants.map((/** @type {string[]} */ [id, name, holds]) => h('th', { title: `${name}: ${holds}` }, id));
  const rows = scenarios.map((scenario) => h('tr', {}, h('th', {}, scenario),
    data.invariants.map((/** @type {string[]} */ [id]) => h('td', {}, h('div', {}, data.grids.map((/** @type {any} */ side) => cell(side, scenario, id)))))));
  const isPair = data.grids.length > 1;
  const colours = [['bad', '✕', 'failed'], ['good', '·', 'held'], ['unsure', '?', 'not known'], ['idle', '', 'had nothing to judge']];
  return h('section.card', { id: 'tried' }, h('header', {}, h('h2', {}, 'What was tried'), h('p.hint', {}, `a row for each scenario, and a column for each rule${isPair ? '; in each pair, the original comes first' : ''}`)),
    h('div.columns', {},
      h('table.grid', {}, h('tr', {}, h('td'), heads), rows),
      h('div.legend', {},
        h('p.colours', {}, colours.map(([kind, sign, text]) => h('span', {}, h(`span.cell.${kind}`, { ariaHidden: 'true' }, sign), text))),
        h('dl', {}, data.invariants.flatMap((/** @type {string[]} */ [id, , holds]) => [h('dt', {}, id), h('dd', {}, holds)])))));
}

function index() {
  const entries = data.causes.map((/** @type {any} */ cause) => h('li', {}, h('a', { href: link({ finding: cause.key }) }, heading(cause))));
  const withdrawn = data.withdrawn.map((/** @type {any} */ one) => h('li.withdrawn', {},
    h('s', {}, h('span.id', {}, one.id), h('p', {}, prose(one.summary))), h('p.hint', {}, `Withdrawn: ${one.reason}`)));
  return h('section.card', {}, h('header', {}, h('h2', {}, 'How it goes wrong'), h('p.hint', {}, `${plural(entries.length, 'cause')}, worst first`)),
    h('ol.index', {}, entries, withdrawn), !entries.length && h('p.hint', {}, 'Nothing was found, within the bound above.'));
}

/** @param {string[]} parts Each in base64. @param {string} name */
function save(parts, name) {
  const bytes = Uint8Array.from(parts.map(atob).join(''), (character) => character.charCodeAt(0));
  h('a', { href: URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' })), download: name }).click();
}

/** @param {any} test @param {string} file */
function regression(test, file) {
  const next = test?.status === 'ready' ? '' : ` To write and check one: \`tillproof export ${file} --patch FIX\``;
  return [
    test?.zip && h('button', { onclick: () => save(test.zip.map((/** @type {number} */ part) => data.zips[part]), test.name) }, 'Download the regression test'),
    test && badge(test.status),
    h('p.hint', {}, prose(`${test?.why ?? ''}${next}`)),
    test?.security && h('p.warning', {}, "A buyer could use this bug to get more than they paid for. Write to the project's security contact first."),
  ];
}

/** @param {any} one */
function diagnosis(one) {
  return h('blockquote', {}, h('b', {}, `The model says, of ${one.file}:${one.line}`), h('p', {}, prose(one.cause)));
}

/** A subscription's life, day by day. @param {any} cause */
function timeline(cause) {
  const titles = ['Day', cause.provider[0], cause.shop[0]].map((title) => h('th', { scope: 'col' }, title));
  const rows = cause.timeline.map((/** @type {string[]} */ cells) => h('tr', {}, cells.map((cell) => h('td', {}, cell))));
  return h('table.timeline', {}, h('thead', {}, h('tr', {}, titles)), h('tbody', {}, rows));
}

/** @param {any} cause */
function finding(cause) {
  const facts = [cause.provider, cause.shop].map(([title, ...lines]) => h('div.rows', {}, h('h3.label', {}, title), h('pre', {}, lines.join('\n'))));
  const source = cause.source.map((/** @type {any} */ { place, line, first, lines }) => h('figure', {}, h('figcaption', {}, place),
    h('pre.code', { tabIndex: 0 }, lines.map((/** @type {string} */ text, /** @type {number} */ n) => h(first + n === line ? 'mark' : 'span', {}, h('i', {}, first + n), text)))));
  const steps = cause.story.map((/** @type {[number, string]} */ [at, text]) => h('li', { id: `${cause.key}@${at}` }, h('a', { href: link({ run: cause.key, step: at + 1 }) }, prose(text))));
  const element = h('details.card.finding', { open: cards.size === 0 },
    h('summary', {}, heading(cause)),
    h('div.columns', {},
      h('div', {},
        cause.summary !== cause.headline && h('p', {}, prose(cause.summary)),
        h('p.hint', {}, `Shown: ${cause.case}. In ${plural(cause.runs, 'run')}.`),
        cause.why && h('p.why', {}, prose(cause.why)),
        h('ol.story', {}, steps),
        cause.timeline.length > 0 ? timeline(cause) : h('div.facts', {}, facts),
        cause.remedy && h('p.remedy', {}, h('b', {}, 'The usual remedy. '), cause.remedy),
        cause.diagnosis.map(diagnosis),
        h('div.actions', {}, h('a.button.primary', { href: link({ run: cause.key }) }, 'Watch it'), cause.exports && regression(cause.test, cause.file))),
      h('div', {}, source)));
  cards.set(cause.key, element);
  if (cause.others?.length) element.append(h('p.hint.also', {}, 'The same cause also shows as:'), ...cause.others.map(finding));
  return element;
}

/** @param {{ unreached: { file: string, line: number }[], unwatched: string[] }} lines */
function reach({ unreached, unwatched }) {
  const places = unreached.map(({ file, line }) => `${file}:${line}`).join(', ');
  const unknown = unwatched.length ? ` Nothing is known of ${unwatched.join(', ')}, which no run loaded as it is written.` : '';
  if (places) return `No run reached ${plural(unreached.length, 'new line')}, so the verdict says nothing of what is there: ${places}.${unknown}`;
  return unknown.trim() || 'Each new statement of the patch was reached by some run.';
}

function proof() {
  const marks = new Map([[true, ['good', '✓']], [false, ['bad', '✕']]]);
  const items = data.checklist.map((/** @type {[string, boolean]} */ [text, holds]) => {
    const [kind, sign] = marks.get(holds) ?? ['unsure', '?'];
    return h('li', {}, h(`span.cell.${kind}`, {}, sign), text);
  });
  const unreached = new Set(data.reach?.unreached.map((/** @type {any} */ line) => line.in_diff));
  const lines = data.diff.split('\n').map((/** @type {string} */ line, /** @type {number} */ at) => unreached.has(at)
    ? h('ins.unreached', {}, line, h('em', {}, 'not reached'))
    : h(/^(diff|---|\+\+\+|@@)/.test(line) ? 'b' : line[0] === '+' ? 'ins' : line[0] === '-' ? 'del' : 'span', {}, line || ' '));
  const { model } = data;
  const cost = model && (model.cost === null ? 'cost unknown' : `$${model.cost.toFixed(2)}`);
  return h('section.card', { id: 'proof' }, h('header', {}, h('h2', {}, 'Proof'), badge(data.word)),
    h('ul.checklist', {}, items),
    model && h('p.hint', {}, `Proposed by ${model.model}, in ${plural(model.rounds, 'round')}; ${cost}. Its words decide nothing.`),
    model?.diagnosis.map(diagnosis),
    data.reach && h('p.reach', {}, reach(data.reach)),
    data.diff && [h('pre.code.diff', { tabIndex: 0 }, lines), h('button', { onclick: () => save([data.patch], 'patch.diff') }, 'Download the patch')]);
}

function runs() {
  const body = h('tbody');
  const more = h('button', { onclick: () => fill(body.children.length + PAGE_OF_RUNS) });
  const search = h('input', { type: 'search', placeholder: 'Filter: race/I2 patched', ariaLabel: 'Filter the runs', oninput: () => fill() });
  const outcome = h('select', { ariaLabel: 'Verdict', onchange: () => fill() }, ['Any verdict', 'FAIL', 'UNKNOWN', 'PASS'].map((word) => h('option', {}, word)));
  const none = h('p.hint', { role: 'status' }, 'No run matches.');
  const texts = data.runs.map((/** @type {unknown[]} */ run) => run.join(' ').toLowerCase());

  function fill(count = PAGE_OF_RUNS / 5) {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = data.runs.filter((/** @type {any[]} */ run, /** @type {number} */ n) =>
      (!outcome.selectedIndex || run[5] === outcome.value) && words.every((/** @type {string} */ word) => texts[n].includes(word)));
    body.replaceChildren(...found.slice(0, count).map((/** @type {any[]} */ [side, number, scenario, name, seed, word, broken]) => {
      const key = `${side && `${side}/`}${number}`;
      return h('tr', {}, h('td', {}, badge(word)), h('td', {}, key in data.playbacks ? h('a', { href: link({ run: key }) }, key) : key),
        h('td', {}, `${scenario}: ${name}, seed ${seed}`, h('p.hint', {}, broken)));
    }));
    none.hidden = found.length > 0;
    Object.assign(more, { textContent: `More of ${found.length.toLocaleString('en')}`, hidden: found.length <= count });
  }
  fill();
  return h('section.card', { id: 'runs' }, h('header', {}, h('h2', {}, 'Every run'), h('p.hint', {}, 'those with no link are in the runs folder')),
    h('div.controls', {}, search, outcome), h('table.runs', {}, body), none, more);
}

/** Opens the card of a finding, and the one that it is in. @param {string} key */
function reveal(key) {
  const card = cards.get(key);
  for (const one of [card, card?.parentElement?.closest('details')]) if (one) one.open = true;
  return card;
}

/** Puts the Replay in the card of the finding that it plays, and marks the sentence that it has come to. */
function keepInStep() {
  const card = reveal(replay.name) ?? reveal(data.playbacks[replay.name].twin);
  const place = card?.querySelector('.columns') ?? home;
  if (place.nextElementSibling !== replay.element) place.after(replay.element);
  document.querySelector('.story [aria-current]')?.removeAttribute('aria-current');
  document.getElementById(`${replay.name}@${replay.at}`)?.setAttribute('aria-current', 'step');
}

function follow() {
  replay.pause();
  const asked = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B'));
  const [name, run] = [asked.get('finding'), asked.get('run')];
  const shown = everyFinding.find((one) => one.key === name) ?? everyFinding.find((one) => one.id === name);
  if (run && Object.hasOwn(data.playbacks, run)) {
    replay.open(run, asked.has('step') ? Number(asked.get('step')) - 1 : undefined);
    replay.element.scrollIntoView();
    replay.element.focus({ preventScroll: true });
  } else if (shown) {
    replay.open(shown.key);
    cards.get(shown.key)?.scrollIntoView();
    cards.get(shown.key)?.querySelector('summary')?.focus({ preventScroll: true });
  }
}

const [firstRun] = [data.causes[0]?.key, ...Object.keys(data.playbacks)].filter(Boolean);
/** The Replay follows this while it plays a run that shows no finding. */
const home = h('div', { hidden: true });
document.title = `${data.word} ${data.target} · tillproof`;
document.body.append(h('main', {},
  verdict(),
  data.grids.length > 0 && index(),
  data.causes.map(finding),
  data.checklist.length > 0 && proof(),
  data.grids.length > 0 && grid(),
  data.notes.length > 0 && h('section.card', {}, h('h2', {}, 'What was not tried, or is not known'),
    h('dl', {}, data.notes.flatMap((/** @type {string[]} */ [title, text]) => [h('dt', {}, title), h('dd', {}, prose(text))]))),
  home,
  data.runs.length > 0 && runs(),
  h('footer.hint', {}, 'These results come from a simulated provider, and hold only within the bound at the top.')));
replay.onMove = keepInStep;
if (firstRun) replay.open(firstRun);
addEventListener('popstate', follow);
// A link to where the address already points changes nothing by itself.
addEventListener('click', ({ target }) => target instanceof Element && target.closest('a')?.hash === location.hash && location.hash && follow());
follow();
