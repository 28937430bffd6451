// Plays one run: a lane for each actor, the buyer's card statement, and the shop's rows.
import { badge, h, link, prose } from './elements.js';

/** @typedef {{ at: number, actor: string, end: string, kind: string, caption: string, sentence: string, fault: string, sort: string }} Step */

const FILTERS = { read: 'Reads and replies', 'lead-up': 'Cart and begin', idle: 'Timers and polls' };
const MILLISECONDS_A_STEP = 900;

export class Replay {
  /** @param {Record<string, any>} playbacks @param {string[]} texts */
  constructor(playbacks, texts) {
    this.playbacks = playbacks;
    this.texts = texts;
    this.name = '';
    this.onMove = () => {};
    this.at = this.timer = 0;
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Map<number, HTMLElement>} The rows of the steps that the filters let through. */
    this.rows = new Map();
    this.hidden = new Set(['lead-up', 'idle']);

    const button = (/** @type {string} */ label, /** @type {string} */ text, /** @type {() => void} */ onclick) =>
      h('button', { ariaLabel: label, title: label, onclick }, text);
    this.title = h('p.hint');
    this.sides = h('div.sides');
    this.playButton = button('Play or pause', 'Play', () => this.toggle());
    this.playButton.className = 'primary';
    this.slider = h('input', { type: 'range', min: 0, ariaLabel: 'Step', oninput: () => this.seek(this.shown[this.slider.value]) });
    this.speed = h('select', { ariaLabel: 'Speed' }, [1, 2, 4, 16].map((times) => h('option', { value: times }, `${times}×`)));
    this.counter = h('span.counter');
    this.sentence = h('p.sentence', { ariaLive: 'polite' });
    this.diagram = h('div.diagram', { tabIndex: 0, role: 'group', ariaLabel: 'Steps' });
    this.receipt = h('div.lines');
    this.total = h('b');
    this.headings = [h('h3.label'), h('h3.label')];
    this.shop = h('pre');
    this.ending = h('div.ending');
    const filters = Object.entries(FILTERS).map(([sort, text]) =>
      h('label', {}, h('input', { type: 'checkbox', checked: !this.hidden.has(sort), onchange: () => this.filter(sort) }), text));
    this.element = h('section.card', { id: 'replay' },
      h('header', {}, h('h2', {}, 'Replay'), this.title, this.sides),
      h('div.controls', {}, button('Step back', '‹', () => this.move(-1)), this.playButton, button('Step on', '›', () => this.move(1)), this.slider, this.counter, this.speed),
      this.sentence,
      h('div.stage', {}, this.diagram,
        h('div.beside', {},
          h('div.receipt', {}, this.headings[0], this.receipt, h('p.total', {}, h('span', {}, 'Total'), this.total)),
          h('div.rows', {}, this.headings[1], this.shop),
          this.ending)),
      h('div.filters', {}, filters, h('span.hint', {}, 'Keys: ← → step, space plays, Home and End')));
    this.element.tabIndex = -1;
    this.element.addEventListener('keydown', (/** @type {KeyboardEvent} */ event) => this.press(event));
  }

  get shown() {
    return [...this.rows.keys()];
  }

  /** @param {string} name @param {number} [at] */
  open(name, at) {
    this.pause();
    const playback = this.playbacks[(this.name = name)];
    this.title.textContent = playback.title;
    const sides = playback.twin ? [name, playback.twin].sort() : [];
    this.sides.replaceChildren(...sides.map((run) => h('a.button', { href: link({ run }), ariaCurrent: String(run === name) },
      this.playbacks[run].side === 'original' ? 'Before the patch' : 'After the patch')));
    for (const [n, heading] of this.headings.entries()) heading.textContent = playback.titles[n];
    this.steps = playback.steps.map((/** @type {number[]} */ numbers, /** @type {number} */ index) => {
      const [actor, end, kind, caption, sentence, fault, sort] = numbers.map((number) => this.texts[number]);
      return { at: index, actor, end, kind, caption, sentence, fault, sort };
    });
    const wanted = at !== undefined && this.steps[at] ? at : undefined;
    this.draw(wanted);
    this.show(wanted ?? this.shown[0] ?? 0);
  }

  /** @param {number} [kept] A step to show whatever the filters say. */
  draw(kept) {
    const { ends, statement } = this.playbacks[this.name];
    // The last step always shows, so that playing ends where the run did.
    const always = [kept, this.steps.length - 1, ...statement.map((/** @type {any} */ line) => line.at)];
    const steps = this.steps.filter((step) => !this.hidden.has(step.sort) || always.includes(step.at));
    const used = ends.filter((/** @type {string} */ end, /** @type {number} */ n) => n < 2 || steps.some((step) => step.end === end && !this.hidden.has(step.sort)));
    const lanes = [...new Set(steps.flatMap((step) => (this.hidden.has(step.sort) ? [] : step.actor || []))), ...used];
    this.rows = new Map(steps.map((step) => [step.at, this.row(step, lanes)]));
    const heads = lanes.map((lane) => h(`span.${used.includes(lane) ? 'end' : 'actor'}`, { title: lane }, lane));
    const sheet = h('div.sheet', {}, h('div.heads', {}, heads), h('div.steps', {}, [...this.rows.values()]));
    sheet.style.setProperty('--lanes', lanes.length);
    this.diagram.replaceChildren(sheet);
    this.slider.max = steps.length - 1;
  }

  /** @param {Step} step @param {string[]} lanes */
  row(step, lanes) {
    const from = lanes.indexOf(step.actor);
    const isKill = step.fault.startsWith('crash');
    const caption = isKill ? `${this.playbacks[this.name].killed || step.actor} is killed` : step.fault ? `${step.fault.replace('-', ' ')}: ${step.caption}`.replace(': reply', '') : step.caption;
    const isBack = ['reply', 'resume', 'notify'].includes(step.kind);
    const shape = isKill || from < 0 || step.kind === 'restart' ? 'banner' : step.end ? `arrow.${isBack ? 'back' : 'on'}` : `mark.${step.kind}`;
    const mark = h(`div.${shape}`, {}, h('span', {}, shape === 'banner' && step.kind === 'restart' ? 'The shop starts again' : caption));
    mark.style.setProperty('--from', from);
    mark.style.setProperty('--to', lanes.indexOf(step.end));
    const flags = `${step.sort === 'blamed' ? '.blamed' : ''}${step.fault ? '.fault' : ''}${isKill ? '.kill' : ''}`;
    return h(`div.step${flags}`, { title: step.sentence, onclick: () => this.seek(step.at) }, mark);
  }

  /** @param {number} at */
  show(at) {
    const playback = this.playbacks[this.name];
    this.at = at;
    this.onMove();
    for (const [index, row] of this.rows) {
      row.classList.toggle('later', index > at);
      row.classList.toggle('now', index === at);
    }
    const row = this.rows.get(at);
    const mark = /** @type {HTMLElement | undefined} */ (row?.firstChild);
    if (row && mark) this.diagram.scrollTo({ top: row.offsetTop - this.diagram.clientHeight / 2, left: mark.offsetLeft - 60 });
    this.slider.value = this.shown.indexOf(at);
    this.counter.textContent = `${this.shown.indexOf(at) + 1} of ${this.shown.length}`;
    this.sentence.replaceChildren(...prose(this.steps[at]?.sentence ?? 'This run took no step.'));
    this.sentence.classList.toggle('blamed', Boolean(row?.matches('.blamed, .fault')));

    // Lines that are already printed stay, so that only a new one slides in.
    const lines = playback.statement.filter((/** @type {any} */ line) => line.at <= at);
    if (this.receipt.playback !== playback) Object.assign(this.receipt, { playback, textContent: '' });
    while (this.receipt.children.length > lines.length) this.receipt.lastChild.remove();
    for (const line of lines.slice(this.receipt.children.length)) this.receipt.append(h('p', {}, h('span', {}, line.what), h('span', {}, line.amount)));
    this.total.textContent = lines.at(-1)?.total ?? 'nothing';
    this.shop.textContent = playback.shop.findLast((/** @type {[number]} */ [since]) => since <= at)[1].join('\n');
    const verdicts = playback.verdicts.map((/** @type {string[]} */ [name, text]) => h('p', {}, h('b', {}, `${name} `), prose(text)));
    this.ending.replaceChildren(...(at >= this.steps.length - 1 ? [badge(playback.outcome), ...verdicts] : []));
  }

  /** Goes to a step, and puts it in the address. @param {number} at */
  seek(at, goesOn = false) {
    if (!goesOn) this.pause();
    this.show(at);
    history.replaceState(null, '', link({ run: this.name, step: at + 1 }));
  }

  /** @param {number} by */
  move(by, goesOn = false) {
    const next = this.shown[this.shown.indexOf(this.at) + by];
    if (next === undefined) this.pause();
    else this.seek(next, goesOn);
  }

  toggle() {
    if (this.timer) return this.pause();
    if (this.at === this.shown.at(-1)) this.seek(this.shown[0]);
    this.playButton.textContent = 'Pause';
    const tick = () => {
      this.timer = setTimeout(() => {
        tick();
        this.move(1, true);
      }, MILLISECONDS_A_STEP / this.speed.value);
    };
    return tick();
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = 0;
    this.playButton.textContent = 'Play';
  }

  /** @param {string} sort */
  filter(sort) {
    if (!this.hidden.delete(sort)) this.hidden.add(sort);
    this.draw();
    this.show(this.shown.find((at) => at >= this.at) ?? 0);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => this.move(-1),
      ArrowRight: () => this.move(1),
      Home: () => this.seek(this.shown[0]),
      End: () => this.seek(this.steps.length - 1),
      ' ': () => this.toggle(),
    };
    const isOwnKey = /** @type {HTMLElement} */ (event.target).matches(event.key === ' ' ? 'button, select, [type=checkbox]' : 'select');
    if (!keys[event.key] || isOwnKey || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    keys[event.key]();
  }
}
