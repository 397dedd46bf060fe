// The map: a tile for each node, grouped by the model of its cards.
import {cardShapes, drawCards, mostCardsDrawn, uncountedShape} from './cards.js';
import {h, lazy} from './dom.js';
import {noFilters} from './filter.js';
import {cardStates, tally} from './fleet.js';
import {moveInMap, tabStop} from './map_keys.js';
import {button, notice} from './parts.js';
import {go, place} from './place.js';
import {hideTip, showTip} from './tip.js';
import {counted, figure, modelName} from './words.js';

let sizedFor = {query: '', nodes: 0};

/**
 * The reader's choice, or what suits so many nodes. A node more or less must not change it under their eyes.
 * @param {number} nodes
 * @returns {import('./cards.js').Size}
 */
export function tileSize(nodes) {
  if (place.size === 'small' || place.size === 'medium' || place.size === 'large') return place.size;
  const query = [place.view, place.q, place.state, place.gpu, place.team, place.idle].join('\n');
  if (query !== sizedFor.query || nodes > 2 * sizedFor.nodes) sizedFor = {query, nodes};
  return sizedFor.nodes <= 24 ? 'large' : sizedFor.nodes <= 200 ? 'medium' : 'small';
}

/**
 * "5 held, 3 free".
 * @param {FleetNode[]} nodes
 */
export function tallyWords(nodes) {
  const cards = tally(nodes);
  const words = cardStates.filter((state) => cards[state]).map((state) => `${figure(cards[state])} ${state}`);
  return [...words, ...nodes.some((node) => node.uncounted) ? ['some cards not counted'] : []].join(', ');
}

/** @param {FleetNode} node @param {CardShape[]} shapes */
function tileFootnote(node, shapes) {
  if (shapes.length === mostCardsDrawn) return `the first ${mostCardsDrawn} cards`;
  if (!node.uncounted) return '';
  const units = node.resources.map((row) => `${row.used} of ${counted(row.capacity, 'unit')} held`);
  return [...units, 'cards not counted'].join('; ');
}

/**
 * @param {Fleet} fleet
 * @param {Match} match
 * @param {{size: import('./cards.js').Size, marks: Map<string, Mark> | null, stop: string}} options
 */
function tile(fleet, match, {size, marks, stop}) {
  const {node} = match;
  const mark = marks ? marks.get(node.name) : undefined;
  const shapes = cardShapes(fleet, match, size, mark && mark.amend);
  const footnote = tileFootnote(node, shapes);
  if (node.uncounted) shapes.push(uncountedShape(node));
  const status = (node.status || []).join(', ');
  const markText = mark ? mark.text : '';
  return lazy('button.tile', {
    key: node.name,
    type: 'button',
    class: [node.closed && 'closed', status && 'flagged', mark && 'marked', marks && !mark && 'aside-plan']
      .filter(Boolean).join(' '),
    'data-node': node.name,
    'aria-label': [`${node.name}: ${tallyWords([node])}`, status, markText].filter(Boolean).join('; '),
    'aria-current': place.node === node.name && 'true',
    tabindex: node.name === stop ? 0 : -1,
  }, JSON.stringify([size, shapes, status, markText, footnote]), () => size === 'small' ? drawCards(shapes) : [
    h('span.tile-head', {}, h('span.tile-name', {}, node.name), markText && h('span.tile-mark', {}, markText)),
    drawCards(shapes),
    size === 'large' && status && h('span.tile-status', {}, status),
    size === 'large' && footnote && h('span.tile-foot', {}, footnote),
  ]);
}

/**
 * An open workload's cards stand out from the rest.
 * @param {Fleet} fleet
 * @param {Match[]} matches
 */
function withOpenWorkload(fleet, matches) {
  if (!place.workload) return matches;
  const narrowed = matches.map(({node}) =>
    ({node, holders: node.holders.map((holder) => fleet.ids[holder.workload] === place.workload)}));
  return narrowed.some((match) => match.holders.includes(true)) ? narrowed : matches;
}

/** @param {Event} event */
function tileAt(event) {
  const found = event.target instanceof Element ? event.target.closest('.tile') : null;
  return found instanceof HTMLElement ? found : null;
}

/** @param {Fleet} fleet @param {Match[]} matches @param {Map<string, Mark> | null} [marks] */
export function drawMap(fleet, matches, marks = null) {
  if (fleet.nodes.length === 0) {
    return notice('note', 'No GPU nodes', 'No node advertises a GPU, or has a label that says it has one.',
      ['Check the device plugin or the DRA driver, or see an example with ', h('code', {}, 'gpupool serve --demo')]);
  }
  if (matches.length === 0) {
    return notice('note', 'No node matches',
      'The search looks at nodes, models, namespaces, workloads, pods and teams.',
      button('Clear the search and the filters', () => go(noFilters)));
  }
  const options = {size: tileSize(matches.length), marks, stop: tabStop(matches.map((match) => match.node.name))};
  /** @type {Map<string, Match[]>} */
  const groups = new Map();
  for (const match of withOpenWorkload(fleet, matches)) {
    const group = groups.get(match.node.model) || [];
    groups.set(match.node.model, group);
    group.push(match);
  }
  /** @param {Event} event */
  const explain = (event) => {
    const target = tileAt(event);
    const node = target && fleet.nodesByName.get(target.dataset.node || '');
    if (target && node && options.size !== 'large') showTip(target, fleet, node, tallyWords([node]));
    else hideTip();
  };
  return h('div.map', {
    id: 'map',
    class: `${options.size} by-${place.colour || 'state'}${place.workload || place.team ? ' narrowed' : ''}`,
    role: 'group', 'aria-label': 'Nodes. The arrow keys move, and Enter opens one.',
    onkeydown: moveInMap, onkeyup: explain, onmouseover: explain, onmouseleave: hideTip,
    onclick: (event) => {
      const target = tileAt(event);
      if (!target) return;
      hideTip();
      target.focus({preventScroll: true});
      go({node: target.dataset.node, workload: ''});
    },
  }, [...groups].map(([model, members]) => {
    const nodes = members.map((match) => match.node);
    return h('section.group', {key: model},
      h('h3', {}, modelName(model), h('span', {}, `${counted(nodes.length, 'node')} · ${tallyWords(nodes)}`)),
      h('div.tiles', {}, members.map((match) => tile(fleet, match, options))));
  }));
}
