// A node's cards as they are drawn. A card's state is told by its shape: full, upright bars, level bands, hollow,
// crossed or dashed. Colour only repeats that, or adds the holder's team or idleness.
import {h} from './dom.js';
import {idleClass, teamLetters, teamPaint} from './paint.js';
import {place} from './place.js';
import {duration, teamName} from './words.js';

/** @typedef {{classes: string, size: number, text: string, resource: string}} PartShape */
/** @typedef {{state: CardState, classes: string, text: string, note: string, parts: PartShape[]}} CardShape */
/** @typedef {'small' | 'medium' | 'large'} Size */

// A pool of DRA devices can have thousands.
export const mostCardsDrawn = 256;

/** @param {Fleet} fleet @param {Holder | undefined} holder */
function holderPaint(fleet, holder) {
  if (place.colour === 'idle') return `idle-${idleClass(holder)}`;
  if (place.colour === 'team') return holder ? teamPaint(fleet.workloads[holder.workload].team) : 'paint-other';
  return '';
}

/**
 * The words on a held card.
 * @param {Fleet} fleet
 * @param {Holder | undefined} holder
 * @param {Size} size
 */
function holderWords(fleet, holder, size) {
  if (!holder || size === 'small') return {text: '', note: ''};
  const {name, team} = fleet.workloads[holder.workload];
  if (size === 'medium') return {text: place.colour === 'team' ? teamLetters(team) : '', note: ''};
  const idle = holder.idleSeconds ? `idle ${duration(holder.idleSeconds)}` : idleClass(holder);
  return {text: name, note: place.colour === 'idle' ? idle : teamName(team)};
}

/**
 * A card of a few pixels has room for three parts. Whatever is in use at all keeps one.
 * @param {PartShape[]} parts
 */
function coarsened(parts) {
  const rank = (/** @type {PartShape} */ {classes}) =>
    ['part-planned', 'used'].filter((name) => classes.includes(name)).length - (classes.endsWith('dim') ? 2 : 0);
  const sorted = [...parts].sort((one, other) => rank(other) - rank(one));
  const total = parts.reduce((sum, part) => sum + part.size, 0);
  return [0, 0.5, 0.999].map((at) => {
    let passed = 0;
    return {...sorted.find((part) => (passed += part.size) > at * total) || sorted[0], size: 1};
  });
}

/**
 * @param {Fleet} fleet
 * @param {Match} match
 * @param {Size} size
 * @param {(shapes: CardShape[]) => CardShape[]} [amend] Draws what is planned over what is there.
 * @returns {CardShape[]}
 */
export function cardShapes(fleet, {node, holders: meant}, size, amend = (shapes) => shapes) {
  /** @param {CardPart} part */
  const holderOf = (part) => part.holder === undefined ? undefined : node.holders[part.holder];
  /** @param {CardPart} part */
  const isMeant = (part) => !meant || (part.holder !== undefined && meant[part.holder]);
  /** @param {CardPart} part @returns {PartShape} */
  const partShape = (part) => {
    const {name = '', profile = ''} = part.resource === undefined ? {} : node.resources[part.resource];
    const {state = 'held'} = part;
    const look = state === 'held' ? `used ${holderPaint(fleet, holderOf(part))}` : `part-${state}`;
    const partSize = part.size === undefined ? 1 : part.size;
    const text = size === 'large' && partSize > 0.25 ? profile.split('.')[0] : '';
    return {classes: isMeant(part) ? look : `${look} dim`, size: partSize, text, resource: name};
  };
  /** @type {CardShape[]} */
  const shapes = [];
  for (const {state, count = 1, parts = []} of node.cards) {
    const isDim = (place.state && place.state !== state) || (meant && !parts.some(isMeant));
    const holder = parts.length ? holderOf(parts.find(isMeant) || parts[0]) : undefined;
    const isCut = state === 'sliced' || state === 'shared' || (state === 'unknown' && parts.length > 0);
    const ownWords = {text: size === 'large' && !isCut ? state : '', note: ''};
    const shape = {
      state,
      classes: `${state} ${state === 'held' ? holderPaint(fleet, holder) : ''}${isDim ? ' dim' : ''}`,
      ...state === 'held' ? holderWords(fleet, holder, size) : ownWords,
      parts: isCut ? parts.map(partShape) : [],
    };
    for (let i = 0; i < count && shapes.length < mostCardsDrawn; ++i) shapes.push(shape);
  }
  const mostParts = {small: 0, medium: 7, large: 32}[size];
  return amend(shapes).map((shape) =>
    shape.parts.length > mostParts ? {...shape, parts: coarsened(shape.parts)} : shape);
}

/**
 * Stands for however many cards a node without labels has, filled as far as its units are held.
 * @param {FleetNode} node
 * @returns {CardShape}
 */
export function uncountedShape({resources}) {
  const held = Math.max(0, ...resources.map((row) => Math.min(row.used / (row.capacity || 1), 1)));
  const parts = [{classes: 'used', size: held}, {classes: 'part-unknown', size: 1 - held}]
    .filter((part) => held > 0 && part.size > 0).map((part) => ({...part, text: '', resource: 'unknown'}));
  return {state: 'unknown', classes: 'uncounted', text: '', note: '', parts};
}

/** @param {CardShape} shape */
export function drawCard({classes, text, note, parts}) {
  return h('span.card', {class: classes},
    parts.map((part) => h('i.part', {class: part.classes, '--size': part.size}, part.text)),
    text && h('b', {}, text), note && h('small', {}, note));
}

/** @param {CardShape[]} shapes */
export function drawCards(shapes) {
  const columns = shapes.length <= 4 ? shapes.length : shapes.length <= 8 ? 4 : 8;
  return h('span.cards', {class: columns > 4 && 'many', '--columns': columns}, shapes.map(drawCard));
}

/**
 * For a legend.
 * @param {CardState} state
 * @param {string} [paint]
 * @param {string} [text]
 */
export function swatch(state, paint = '', text = '') {
  const parts = state === 'sliced' || state === 'shared' ? ['used', 'used', 'part-free'] : [];
  return h('span.swatch', {'aria-hidden': 'true'}, drawCard({
    state, classes: `${state} ${paint}`, text, note: '',
    parts: parts.map((classes) => ({classes, size: 1, text: '', resource: ''})),
  }));
}
