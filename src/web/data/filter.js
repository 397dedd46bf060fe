// What the search and the filters leave of the fleet.
import {idleClass} from './paint.js';
import {place} from './place.js';
import {modelName, teamName} from './words.js';

export const noFilters = {q: '', state: '', gpu: '', team: '', idle: ''};

export const isFiltered = () => Boolean(place.q || place.state || place.gpu || place.team || place.idle);

const searchWords = () => place.q.toLowerCase().split(/\s+/).filter(Boolean);

/** @param {string[]} words @param {(string | null | undefined)[]} texts */
function wordsNotIn(words, texts) {
  const text = words.length ? texts.join(' ').toLowerCase() : '';
  return words.filter((word) => !text.includes(word));
}

/**
 * Whether each word of the search is in one of these.
 * @param {(string | null | undefined)[]} texts
 */
export const isFound = (...texts) => wordsNotIn(searchWords(), texts).length === 0;

/**
 * @typedef {object} Match
 * @property {FleetNode} node
 * @property {boolean[] | null} holders Which of them are meant, or null where the node is meant as a whole.
 */

/** @param {Fleet} fleet @returns {Match[]} */
export function matchingNodes(fleet) {
  const words = searchWords();
  /** @type {Match[]} */
  const matches = [];
  for (const node of fleet.nodes) {
    if (place.gpu && (node.model || modelName('')) !== place.gpu) continue;
    const isUnknown = place.state === 'unknown' && node.uncounted;
    if (place.state && !isUnknown && !node.cards.some((card) => card.state === place.state)) continue;
    const rest = wordsNotIn(words, [node.name, node.model, ...node.status || [], ...node.resources.map((r) => r.name)]);
    const holders = rest.length === 0 && !place.team && !place.idle ? null : node.holders.map((holder) => {
      const {namespace, team} = fleet.workloads[holder.workload];
      return (!place.team || teamName(team) === place.team) && (!place.idle || idleClass(holder) === place.idle) &&
        wordsNotIn(rest, [fleet.ids[holder.workload], `${namespace}/${holder.pod}`, team]).length === 0;
    });
    if (!holders || holders.includes(true)) matches.push({node, holders});
  }
  return matches;
}
