// Where the reader is: the screen, the search, the filters and what is open. All of it lives in the address.
import {focusOn, h, redraw} from './dom.js';

const nowhere = {
  view: '', q: '', state: '', gpu: '', team: '', idle: '', colour: '', size: '', node: '', workload: '',
  model: '', context: '', concurrency: '', option: '', by: '',
};
/** @typedef {Partial<typeof nowhere>} Move */

export const place = {...nowhere};

/** @type {Element | null} */
let detailsOpener = null;

function readAddress() {
  const query = new URLSearchParams(location.search);
  for (const name of Object.keys(nowhere)) Reflect.set(place, name, query.get(name) || '');
}

/** @param {Move} move */
function addressAfter(move) {
  const query = new URLSearchParams(Object.entries({...place, ...move}).filter(([, value]) => value)).toString();
  return query ? `?${query}` : location.pathname;
}

/** @param {Move} move @param {'pushState' | 'replaceState'} [how] */
export function go(move, how = 'pushState') {
  const wasOpen = Boolean(place.node || place.workload);
  const changesScreen = move.view !== undefined && move.view !== place.view;
  if (!wasOpen) detailsOpener = document.activeElement;
  try {
    history[how](null, '', addressAfter(move));
  } catch (error) {
    // A file that is shown in a sandboxed frame has no address to change, and works without.
    if (!(error instanceof DOMException)) throw error;
  }
  Object.assign(place, move);
  redraw();
  if (changesScreen) scrollTo(0, 0);
  if (move.node || move.workload) focusOn(document.getElementById('details'), true);
  else if (wasOpen && !place.node && !place.workload && !changesScreen) focusOn(detailsOpener, true);
}

export function followAddress() {
  readAddress();
  addEventListener('popstate', () => {
    readAddress();
    redraw();
  });
}

/** @param {Move} move @param {import('./dom.js').Attributes} attributes @param {Child[]} children */
export function link(move, attributes, ...children) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(move);
  };
  return h('a', {...attributes, href: addressAfter(move), onclick}, children);
}

/** @param {string} name */
export const nodeLink = (name) => link({node: name, workload: ''}, {}, name);

/** @param {string} id @param {string} text */
export const workloadLink = (id, text) => link({workload: id, node: ''}, {}, text);
