// The small pieces that every screen is made of.
import {h, redraw} from './dom.js';
import {go, place} from './place.js';
import {figure} from './words.js';

/** @typedef {'good' | 'note' | 'warning' | 'error'} Tone */

// Each tone has its own sign and shape, for those who do not see its colour.
const toneSigns = {good: '✓', note: 'i', warning: '!', error: '✕'};

/** @param {Tone} tone */
export const sign = (tone) => h(`span.sign.${tone}`, {role: 'img', 'aria-label': tone}, toneSigns[tone]);

/** @param {Child} text @param {string} [tone] */
export const badge = (text, tone = '') => h('span.badge', {class: tone}, text);

/**
 * @param {string} id
 * @param {Child} title
 * @param {Child} aside
 * @param {Child[]} children
 */
export function panel(id, title, aside, ...children) {
  return h('section.panel', {key: id, id, 'aria-labelledby': `${id}-title`},
    h('div.panel-head', {}, h('h2', {id: `${id}-title`}, title), h('div.aside', {}, aside)), children);
}

/**
 * What a screen shows while it has nothing else.
 * @param {Tone | 'busy'} tone
 * @param {string} title
 * @param {Child[]} next What to do about it.
 */
export function notice(tone, title, ...next) {
  return h('div.notice', {role: tone === 'error' ? 'alert' : 'status'},
    tone === 'busy' ? h('span.spinner') : sign(tone), h('h3', {}, title), next.map((one) => one && h('div', {}, one)));
}

/**
 * A clause as a sentence. A name at its start keeps its spelling.
 * @param {string} text
 */
export function sentence(text) {
  const begun = /^(?!gpupool)[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(text) ? begun : `${begun}.`;
}

/** @param {string} title @param {Failure} failure @param {Child} [action] */
export const failed = (title, failure, action) =>
  notice('error', title, sentence(failure.message), failure.remedy, action);

/** @param {string} text @param {() => void} onclick */
export const button = (text, onclick) => h('button.plain', {type: 'button', onclick}, text);

/** @param {string} text */
export function command(text) {
  /** @param {{currentTarget: HTMLElement}} event */
  const onclick = ({currentTarget: pressed}) => {
    const selection = getSelection();
    if (selection && pressed.previousSibling) selection.selectAllChildren(pressed.previousSibling);
    // Over plain HTTP there is no clipboard, and the selection is left for the reader to copy.
    if (navigator.clipboard) navigator.clipboard.writeText(text).catch(() => undefined);
  };
  return h('div.command', {}, h('code', {}, text), h('button', {type: 'button', onclick}, 'Copy'));
}

/**
 * One of a few values of a part of the address.
 * @param {string} label
 * @param {keyof typeof place} name
 * @param {[string, string][]} choices Values and their words.
 * @param {string} [chosen]
 */
export function choice(label, name, choices, chosen = place[name]) {
  return h('div.choice', {role: 'group', 'aria-label': label, key: name}, h('span', {}, label),
    h('div', {}, choices.map(([value, words]) => h('button', {
      type: 'button', 'aria-pressed': String(value === chosen), onclick: () => go({[name]: value}),
    }, words))));
}

/** @param {Finding[]} findings */
export function findingList(findings) {
  return findings.length > 0 && h('ul.findings', {}, firstOf('findings', findings, 20, (finding) =>
    h('li', {}, sign(finding.severity),
      h('div', {}, finding.message, finding.remedy && h('p.faint', {}, finding.remedy))), 'li'));
}

/** @param {[Child, string, Child?][]} items A figure, its name and a remark. */
export function figures(items) {
  return h('div.figures', {}, items.map(([value, name, remark]) =>
    h('div', {}, h('span', {}, name), h('strong', {}, value), h('small', {}, remark))));
}

/**
 * @param {string[]} titles One that starts with ">" is over numbers.
 * @param {Child} rows
 */
export function table(titles, rows) {
  return h('div.scrolls', {}, h('table', {},
    h('thead', {}, h('tr', {}, titles.map((title) =>
      h('th', {scope: 'col', class: title.startsWith('>') && 'number'}, title.replace('>', ''))))),
    h('tbody', {}, rows)));
}

/** @param {number} part @param {string} [paint] */
export const meter = (part, paint = '') => h('span.meter', {}, h('i', {class: paint, '--part': part.toFixed(3)}));

/** @type {Map<string, number>} */
const lengthened = new Map();

/**
 * The start of a list that may have thousands of items, and a button for more.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {number} least
 * @param {(item: T) => Child} draw
 * @param {'li' | 'tr' | 'div'} [tag]
 * @returns {Child}
 */
export function firstOf(id, items, least, draw, tag = 'div') {
  const limit = lengthened.get(id) || least;
  // The button takes the room of one item.
  const most = items.length === limit + 1 ? items.length : limit;
  const more = button(`Show more (${figure(items.length - most)} left)`, () => {
    lengthened.set(id, most * 4);
    redraw();
  });
  return [items.slice(0, most).map(draw),
    items.length > most && h(`${tag}.more`, {}, tag === 'tr' ? h('td', {colspan: 9}, more) : more)];
}
