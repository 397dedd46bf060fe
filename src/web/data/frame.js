// What is around every screen: the header, the search, the theme and the keys that work anywhere.
import {closeDetails} from './details.js';
import {focusOn, h, redraw} from './dom.js';
import {go, place} from './place.js';

const themes = ['auto', 'light', 'dark'];
const themeKey = 'gpupool-theme';

/** @param {(storage: Storage) => string | null | void} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch (error) {
    // Storage is forbidden here, so the choice lasts as long as the page.
    if (error instanceof DOMException) return null;
    throw error;
  }
}

function themeButton() {
  const theme = document.documentElement.dataset.theme || 'auto';
  const onclick = () => {
    const next = themes[(themes.indexOf(theme) + 1) % themes.length];
    document.documentElement.dataset.theme = next;
    withStorage((storage) => storage.setItem(themeKey, next));
    redraw();
  };
  const label = `Theme: ${theme}`;
  return h('button.theme', {type: 'button', 'aria-label': label, title: label, onclick}, h('span', {class: theme}));
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  const search = document.getElementById('search');
  const isTyping = event.target instanceof Element && event.target.matches('input, textarea, select');
  if (event.key === '/' && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    focusOn(search);
  } else if (event.key === 'Escape' && !isTyping && (place.node || place.workload)) {
    closeDetails();
  } else if (event.key === 'Enter' && event.target === search) {
    event.preventDefault();
    focusOn(document.querySelector('#map .tile'));
  }
}

export function startFrame() {
  document.documentElement.dataset.theme = withStorage((storage) => storage.getItem(themeKey)) || 'auto';
  addEventListener('keydown', handleKey);
}

/**
 * @param {Child} source What is shown, and how fresh it is.
 * @param {Child} navigation
 */
export function pageHeader(source, navigation) {
  return h('header', {},
    h('button.skip', {type: 'button', onclick: () => focusOn(document.querySelector('#map .tile, #screen a'))},
      'Skip to the content'),
    h('h1', {}, h('span.logo', {'aria-hidden': 'true'}, h('i'), h('i'), h('i'), h('i')), 'gpupool'),
    navigation,
    h('div.source', {}, source),
    h('input', {
      id: 'search', type: 'search', placeholder: 'Search nodes, pods, teams  ( / )', 'aria-label': 'Search',
      autocomplete: 'off', spellcheck: 'false', value: place.q,
      oninput: (event) => go({q: event.target.value}, place.q ? 'replaceState' : 'pushState'),
    }),
    themeButton());
}

/** @param {PageScreen} screen @param {Child} details @param {boolean} [isHidden] */
export function pageBody({main, side}, details, isHidden = false) {
  return h('main.screen', {id: 'screen', class: `screen-${place.view || 'fleet'}${isHidden ? ' unseen' : ''}`},
    h('div.main', {}, main),
    (side || details) && h('div.side', {class: Boolean(details) && 'has-details'}, details, side));
}
