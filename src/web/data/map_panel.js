// The map with its counts, its legend and its controls. The counts and the legend are also the filters.
import {swatch} from './cards.js';
import {h} from './dom.js';
import {isFiltered, matchingNodes, noFilters} from './filter.js';
import {cardStates} from './fleet.js';
import {drawMap, tileSize} from './map.js';
import {idleClass, idleClasses, teamLetters, teamPaint} from './paint.js';
import {button, choice, panel} from './parts.js';
import {go, place} from './place.js';
import {cardFigure, counted, figure, heading, modelName, percent} from './words.js';

const stateMeanings = {
  held: 'whole, by a pod',
  sliced: 'cut by MIG',
  shared: 'offered in parts',
  free: 'a pod can get it',
  stranded: 'idle, out of reach',
  unknown: 'units not explained',
};

/**
 * @param {string} tag
 * @param {'state' | 'team' | 'idle'} name
 * @param {string} value
 * @param {Child[]} children
 */
export function filterButton(tag, name, value, ...children) {
  const isOn = place[name] === value;
  return h(tag, {
    key: value, type: 'button', 'aria-pressed': String(isOn), [`data-${name}`]: value,
    onclick: () => go({[name]: isOn ? '' : value}),
  }, children);
}

/** @param {Fleet} fleet */
function stateCounts({cards}) {
  // Where no card is counted, "0 free" would be a claim.
  const shown = cardStates.filter((state) =>
    state === 'unknown' ? cards.unknown + cards.uncountedNodes > 0 : cards.total > 0);
  return h('div.states', {role: 'group', 'aria-label': 'Cards by state. Each is a filter.'}, shown.map((state) =>
    filterButton(`button.state.is-${state}${cards[state] ? '' : '.none'}`, 'state', state,
      h('span.state-name', {}, swatch(state), heading(state)),
      state === 'unknown' && cards.uncountedNodes > 0 ? [
        h('strong', {}, cards.unknown ? `${figure(cards.unknown)}+` : '?'),
        h('small', {}, `${counted(cards.uncountedNodes, 'node')} not counted`),
      ] : [
        h('strong', {}, figure(cards[state]), h('span', {}, percent(cards[state], cards.total))),
        h('small', {}, stateMeanings[state]),
      ])));
}

/** @param {Fleet} fleet */
function idleLegend(fleet) {
  if (!fleet.measured) {
    return h('p.faint', {}, 'Idleness comes from DCGM\'s metrics, and none were read. Run gpupool with ',
      h('code', {}, '--prometheus URL'), ' or ', h('code', {}, '--idle'), '.');
  }
  const cards = Object.fromEntries(idleClasses.map(([name]) => [name, 0]));
  for (const node of fleet.nodes) {
    for (const holder of node.holders) cards[idleClass(holder)] += holder.cards || 0;
  }
  return idleClasses.map(([name, words]) => filterButton('button.chip', 'idle', name,
    swatch('held', `idle-${name}`), words, h('span.faint', {}, cardFigure(cards[name]))));
}

/** @param {Fleet} fleet */
function teamLegend(fleet) {
  const coloured = fleet.teams.filter((team) => teamPaint(team.name) !== 'paint-other');
  return [
    coloured.map(({name}) =>
      filterButton('button.chip', 'team', name, swatch('held', teamPaint(name), teamLetters(name)), name)),
    coloured.length < fleet.teams.length && h('span.chip', {}, swatch('held', 'paint-other'), 'others'),
  ];
}

/** @param {Fleet} fleet */
function modelFilter(fleet) {
  const models = new Set(fleet.nodes.map((node) => node.model || modelName('')));
  if (place.gpu) models.add(place.gpu);
  return models.size > 1 && h('select', {
    'aria-label': 'GPU model', value: place.gpu, onchange: (event) => go({gpu: event.target.value}),
  }, h('option', {value: ''}, 'All models'), [...models].map((model) => h('option', {value: model}, modelName(model))));
}

/** @param {number} shown @param {number} all */
function filterLine(shown, all) {
  const terms = [place.q && `“${place.q}”`, place.state, place.gpu && modelName(place.gpu), place.team,
    ...idleClasses.filter(([name]) => name === place.idle).map(([, words]) => words.toLowerCase())];
  return h('p.filtered', {role: 'status'}, `${figure(shown)} of ${counted(all, 'node')}: `,
    h('b', {}, terms.filter(Boolean).join(', ')), button('Clear', () => go(noFilters)));
}

/** @param {Fleet} fleet @param {Map<string, Mark> | null} [marks] @param {Child} [caption] */
export function mapPanel(fleet, marks = null, caption = null) {
  const matches = matchingNodes(fleet);
  const {total, uncountedNodes} = fleet.cards;
  const cards = total ? `${uncountedNodes ? 'at least ' : ''}${counted(total, 'card')} on ` : '';
  const legend = place.colour === 'team' ? teamLegend(fleet) : place.colour === 'idle' && idleLegend(fleet);
  return panel('fleet', ['Fleet', h('span', {}, `${cards}${counted(fleet.nodes.length, 'node')}`)],
    fleet.nodes.length > 0 && [
      modelFilter(fleet),
      choice('Colour', 'colour', [['', 'State'], ['team', 'Team'], ['idle', 'Idleness']]),
      choice('Size', 'size', [['small', 'S'], ['medium', 'M'], ['large', 'L']], tileSize(matches.length)),
    ],
    fleet.nodes.length > 0 && stateCounts(fleet),
    legend && h('div.legend', {}, legend),
    isFiltered() && filterLine(matches.length, fleet.nodes.length),
    caption,
    drawMap(fleet, matches, marks),
    matches.length > 0 && h('p.footnote', {},
      'Kubernetes says how much of a node each pod holds, and seldom which card. Unless a node\'s details name the ' +
      'card, its place within the node is for the picture only.'));
}
