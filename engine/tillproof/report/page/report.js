// Lays the page out, and follows its address: #finding=race/I3, or #run=NAME&step=12.
import { badge, h, link, prose, tone } from './elements.js';
import { Replay } from './replay.js';

const PAGE_OF_RUNS = 50;

const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
const replay = new Replay(data.playbacks, data.texts);
/** @type {Map<string, HTMLDetailsElement>} */
const findings = new Map();
const plural = (/** @type {number} */ count, /** @type {string} */ noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

function verdict() {
  const left = data.causes.filter((/** @type {any} */ cause) => cause.label === 'remains').flatMap((/** @type {any} */ cause) => [cause.id, ...cause.also]);
  return h(`header.verdict.${tone(data.word)}`, {},
    h('p.brand', {}, 'tillproof'),
    h('h1', {}, h('span.word', {}, data.word), ' ', h('span.target', {}, data.target)),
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
    const cause = failing && data.causes.find((/** @type {any} */ one) => one.file.startsWith(side) && [one.id, ...one.also].some((id) => id.split('+')[0] === `${scenario}/${invariant}`));
    return h(`${cause ? 'a' : 'span'}.cell.${kind}`, { title, ariaLabel: title, ...(cause && { href: link({ finding: cause.key }) }) }, sign);
  }
  const scenarios = Object.keys(data.grids[0].cells);
  const heads = data.invariants.map((/** @type {string[]} */ [id, name, holds]) => h('th', { title: `${name}: ${holds}` }, id));
  const rows = scenarios.map((scenario) => h('tr', {}, h('th', {}, scenario),
    data.invariants.map((/** @type {string[]} */ [id]) => h('td', {}, h('div', {}, data.grids.map((/** @type {any} */ side) => cell(side, scenario, id)))))));
  const isPair = data.grids.length > 1;
  return h('section.card', {}, h('header', {}, h('h2', {}, isPair ? 'Before and after' : 'Scenarios'), h('p.hint', {}, isPair ? 'each pair: the original, then the patched shop' : 'by invariant')),
    h('div.scroll', {}, h('table.grid', {}, h('tr', {}, h('td'), heads), rows)));
}

function index() {
  const entries = data.causes.map((/** @type {any} */ cause) => h('li', {},
    h('a', { href: link({ finding: cause.key }) }, h('span.id', {}, cause.id), cause.label && badge(cause.label), h('p', {}, prose(cause.summary)))));
  const withdrawn = data.withdrawn.map((/** @type {any} */ one) => h('li.withdrawn', {},
    h('s', {}, h('span.id', {}, one.id), h('p', {}, prose(one.summary))), h('p.hint', {}, `Withdrawn: ${one.reason}`)));
  return h('section.card', {}, h('header', {}, h('h2', {}, 'Findings'), h('p.hint', {}, `${plural(entries.length, 'cause')}, worst first`)),
    h('ol.index', {}, entries, withdrawn), !entries.length && h('p.hint', {}, 'None, within the bound above.'));
}

/** @param {any} test @param {string} file */
function regression(test, file) {
  const save = () => {
    const bytes = Uint8Array.from(atob(test.zip), (character) => character.charCodeAt(0));
    h('a', { href: URL.createObjectURL(new Blob([bytes], { type: 'application/zip' })), download: test.name }).click();
  };
  const next = test?.status === 'ready' ? '' : ` To write and check one: \`tillproof export ${file} --patch FIX\``;
  return [
    test?.zip && h('button', { onclick: save }, 'Download the regression test'),
    test && badge(test.status),
    h('p.hint', {}, prose(`${test?.why ?? ''}${next}`)),
    test?.security && h('p.warning', {}, "A buyer could use this bug to underpay. Write to the project's security contact first."),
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
  const facts = [cause.provider, cause.shop].map(([title, ...lines]) => h('div.rows', {}, h('h4', {}, title), h('pre', {}, lines.join('\n'))));
  const source = cause.source.map((/** @type {any} */ { place, line, first, lines }) => h('figure', {}, h('figcaption', {}, place),
    h('pre.code', {}, lines.map((/** @type {string} */ text, /** @type {number} */ n) => h(first + n === line ? 'mark' : 'span', {}, h('i', {}, first + n), text)))));
  const steps = cause.story.map((/** @type {[number, string]} */ [at, text]) => h('li', { value: at + 1 }, h('a', { href: link({ run: cause.key, step: at + 1 }) }, prose(text))));
  const element = h('details.card.finding', { open: findings.size === 0 },
    h('summary', {}, h('span.id', {}, cause.id), cause.label && badge(cause.label), h('span.said', {}, prose(cause.summary))),
    h('div.columns', {},
      h('div', {},
        h('p.hint', {}, `Shown: ${cause.case}. In ${plural(cause.runs, 'run')}.`, cause.also.length > 0 && ` Also shows as ${cause.also.join(', ')}.`),
        cause.why && h('p.why', {}, prose(cause.why)),
        h('ol.story', {}, steps),
        cause.timeline.length > 0 ? timeline(cause) : h('div.facts', {}, facts),
        cause.diagnosis.map(diagnosis),
        h('div.actions', {}, h('a.button.primary', { href: link({ run: cause.key }) }, 'Watch it'), cause.exports && regression(cause.test, cause.file))),
      h('div', {}, source)));
  findings.set(cause.key, element);
  return element;
}

function proof() {
  const marks = new Map([[true, ['good', '✓']], [false, ['bad', '✕']]]);
  const items = data.checklist.map((/** @type {[string, boolean]} */ [text, holds]) => {
    const [kind, sign] = marks.get(holds) ?? ['unsure', '?'];
    return h('li', {}, h(`span.cell.${kind}`, {}, sign), text);
  });
  const lines = data.diff.split('\n').map((/** @type {string} */ line) =>
    h(/^(diff|---|\+\+\+|@@)/.test(line) ? 'b' : line[0] === '+' ? 'ins' : line[0] === '-' ? 'del' : 'span', {}, line || ' '));
  const { model } = data;
  const cost = model && (model.cost === null ? 'cost unknown' : `$${model.cost.toFixed(2)}`);
  return h('section.card', { id: 'proof' }, h('header', {}, h('h2', {}, 'Proof'), badge(data.word)),
    h('div.columns', {},
      h('div', {}, h('ul.checklist', {}, items),
        model && h('p.hint', {}, `Proposed by ${model.model}, in ${plural(model.rounds, 'round')}; ${cost}. Its words decide nothing.`),
        model?.diagnosis.map(diagnosis)),
      data.diff && h('pre.code.diff', {}, lines)));
}

function runs() {
  const body = h('tbody');
  const more = h('button', { onclick: () => fill(body.children.length + PAGE_OF_RUNS) });
  const search = h('input', { type: 'search', placeholder: 'Filter: race I2 patched', ariaLabel: 'Filter the runs', oninput: () => fill() });
  const outcome = h('select', { ariaLabel: 'Verdict', onchange: () => fill() }, ['Any verdict', 'FAIL', 'UNKNOWN', 'PASS'].map((word) => h('option', {}, word)));
  const texts = data.runs.map((/** @type {unknown[]} */ run) => run.join(' ').toLowerCase());

  function fill(count = PAGE_OF_RUNS / 5) {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = data.runs.filter((/** @type {any[]} */ run, /** @type {number} */ n) =>
      (!outcome.selectedIndex || run[5] === outcome.value) && words.every((/** @type {string} */ word) => texts[n].includes(word)));
    body.replaceChildren(...found.slice(0, count).map((/** @type {any[]} */ [side, number, scenario, name, seed, word, broken]) => {
      const key = `${side && `${side}/`}${number}`;
      return h('tr', {}, h('td', {}, key in data.playbacks ? h('a', { href: link({ run: key }) }, key) : key),
        h('td', {}, scenario), h('td', {}, `${name}, seed ${seed}`), h('td', {}, badge(word), ` ${broken}`));
    }));
    Object.assign(more, { textContent: `More of ${found.length.toLocaleString('en')}`, hidden: found.length <= count });
  }
  fill();
  return h('section.card', { id: 'runs' }, h('header', {}, h('h2', {}, 'Every run'), h('p.hint', {}, 'those with no link are in the runs folder')),
    h('div.controls', {}, search, outcome), h('div.scroll', {}, h('table.runs', {}, body)), more);
}

function follow() {
  const asked = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B'));
  const [name, run] = [asked.get('finding'), asked.get('run')];
  const cause = data.causes.find((/** @type {any} */ one) => [one.key, one.id].includes(name)) ?? data.causes.find((/** @type {any} */ one) => one.also.includes(name));
  if (run && Object.hasOwn(data.playbacks, run)) {
    replay.open(run, asked.has('step') ? Number(asked.get('step')) - 1 : undefined);
    replay.element.scrollIntoView();
    replay.element.focus({ preventScroll: true });
  } else if (cause) {
    Object.assign(findings.get(cause.key) ?? {}, { open: true });
    findings.get(cause.key)?.scrollIntoView();
  }
}

const [firstRun] = [data.causes[0]?.key, ...Object.keys(data.playbacks)].filter(Boolean);
document.title = `${data.word} ${data.target} · tillproof`;
document.body.append(h('main', {},
  verdict(),
  data.grids.length > 0 && h('div.overview', {}, grid(), index()),
  firstRun && replay.element,
  data.causes.map(finding),
  data.checklist.length > 0 && proof(),
  data.notes.length > 0 && h('section.card', {}, h('h2', {}, 'Limits of this search'),
    h('dl', {}, data.notes.flatMap((/** @type {string[]} */ [title, text]) => [h('dt', {}, title), h('dd', {}, prose(text))]))),
  data.runs.length > 0 && runs(),
  h('footer.hint', {}, 'These results come from a simulated provider, and hold only within the bound at the top.')));
if (firstRun) replay.open(firstRun);
addEventListener('hashchange', follow);
follow();
