// The fleet's document, with the sums and look-ups that the screens need.
import {workloadId} from './words.js';

/** @type {CardState[]} */
export const cardStates = ['held', 'sliced', 'shared', 'free', 'stranded', 'unknown'];

/** @typedef {{name: string, cards: number, idleCards: number, waitingPods: number}} Team */

/** @param {FleetNode[]} nodes */
export function tally(nodes) {
  const cards = {held: 0, sliced: 0, shared: 0, free: 0, stranded: 0, unknown: 0, total: 0};
  for (const node of nodes) {
    for (const card of node.cards) {
      cards[card.state] += card.count || 1;
      cards.total += card.count || 1;
    }
  }
  return cards;
}

/** @param {FleetDocument} document @returns {Team[]} The largest first. */
function teamsOf(document) {
  /** @type {Map<string, Team>} */
  const teams = new Map();
  const ofWorkload = document.workloads.map((workload) => {
    const team = teams.get(workload.team) || {name: workload.team, cards: 0, idleCards: 0, waitingPods: 0};
    teams.set(team.name, team);
    team.waitingPods += workload.waitingPods || 0;
    return team;
  });
  for (const node of document.nodes) {
    for (const holder of node.holders) {
      ofWorkload[holder.workload].cards += holder.cards || 0;
      if (holder.idleSeconds) ofWorkload[holder.workload].idleCards += holder.cards || 0;
    }
  }
  return [...teams.values()].sort((one, other) => other.cards - one.cards || (one.name < other.name ? -1 : 1));
}

// "gpu-2" before "gpu-10".
const naturally = new Intl.Collator('en', {numeric: true}).compare;

/** @param {FleetNode} one @param {FleetNode} other */
const byModelAndName = (one, other) => naturally(one.model, other.model) || naturally(one.name, other.name);

/** @param {FleetDocument} document */
export function indexFleet(document) {
  const ids = document.workloads.map(workloadId);
  return {
    ...document,
    ids,
    nodes: [...document.nodes].sort(byModelAndName),
    nodesByName: new Map(document.nodes.map((node) => [node.name, node])),
    waitingById: new Map(document.workloads.filter((one) => one.waitingPods).map((one) => [workloadId(one), one])),
    teams: teamsOf(document),
  };
}
/** @typedef {ReturnType<typeof indexFleet>} Fleet */

/**
 * The workload that a problem's subject, "namespace/name", is or belongs to.
 * @param {Fleet} fleet
 * @param {string} subject
 */
export function workloadBehind(fleet, subject) {
  const [namespace, name] = subject.split('/');
  const named = fleet.workloads.findIndex((one) => one.name === name && one.namespace === namespace);
  if (named >= 0) return fleet.ids[named];
  for (const node of fleet.nodes) {
    const holder = node.holders.find((one) =>
      one.pod === name && fleet.workloads[one.workload].namespace === namespace);
    if (holder) return fleet.ids[holder.workload];
  }
  return '';
}
