// One node or one workload, beside whatever screen is open.
import {cardShapes, drawCards} from './cards.js';
import {drawDiagnosis} from './diagnosis.js';
import {h} from './dom.js';
import {tallyWords} from './map.js';
import {badge, findingList, firstOf, notice, table} from './parts.js';
import {go, nodeLink, place, workloadLink} from './place.js';
import {counted, duration, figure, memory, modelName, resourceName, teamName} from './words.js';
import {timeBetween, wantsOf, workloadId} from './words.js';

/** @param {[string, Child][]} facts Those without a value are left out. */
const factList = (facts) =>
  h('dl.facts', {}, facts.map(([name, value]) => value && [h('dt', {}, name), h('dd', {}, value)]));

/**
 * @param {Fleet} fleet
 * @param {FleetNode} node
 * @param {Holder} holder
 * @param {Child} where
 */
function holderItem(fleet, node, holder, where) {
  const row = holder.resource === undefined ? null : node.resources[holder.resource];
  const facts = [
    row ? `${holder.units} × ${resourceName(row.name)}` : holder.claim ? `claim ${holder.claim}` : 'part of a card',
    holder.memoryMiB && memory(holder.memoryMiB),
    holder.devices && `on ${holder.devices.join(', ')}`,
    holder.created && `${timeBetween(holder.created, fleet.asOf)} old`,
  ];
  const idle = holder.idleSeconds === undefined ? fleet.measured && badge('not measured') :
    holder.idleSeconds > 0 ? badge(`idle ${duration(holder.idleSeconds)}`, 'warning') : badge('busy', 'good');
  return h('li', {key: `${node.name} ${fleet.ids[holder.workload]} ${holder.pod}`},
    h('div.spread', {}, where, h('span', {}, holder.state && badge(holder.state, 'warning'), idle)),
    h('div.faint', {}, holder.pod || 'no pod uses it'), h('div.faint', {}, facts.filter(Boolean).join(' · ')));
}

/** @param {FleetNode} node */
function placingNote(node) {
  const unplaced = node.holders.filter((holder) => !holder.located).length;
  if (node.uncounted) return 'Nothing says how many cards this node has. GPU feature discovery would label it.';
  if (unplaced === 0) return '';
  return `The cluster does not tell which card ${unplaced === node.holders.length ? 'each pod is' :
    `${unplaced} of these holders are`} on. The counts are exact; the places are for the picture only.`;
}

/**
 * @param {Fleet} fleet
 * @param {FleetNode} node
 * @param {Problem[]} problems
 * @returns {Child}
 */
function nodeDetails(fleet, node, problems) {
  const left = [node.cpuMillis !== undefined && counted(Math.floor(node.cpuMillis / 100) / 10, 'CPU'),
    node.memoryMiB !== undefined && memory(node.memoryMiB)];
  return [
    h('p.badges', {}, (node.status || []).map((word) => badge(word, node.closed ? 'error' : 'warning'))),
    h('div.map.large', {role: 'img', 'aria-label': tallyWords([node])},
      drawCards(cardShapes(fleet, {node, holders: null}, 'large'))),
    h('p.footnote', {}, placingNote(node)),
    findingList(problems.filter((problem) => problem.subject === node.name)),
    factList([
      ['Model', modelName(node.model)], ['Cards', tallyWords([node])], ['Left', left.filter(Boolean).join(', ')],
      ['Driver', node.driver], ['Shared by', node.layer], ['Taints', (node.taints || []).join(', ')],
    ]),
    node.resources.length > 0 && table(['Resource', '>Held', '>Free', '>All'], node.resources.map((row) => h('tr', {},
      h('td', {}, resourceName(row.name), ' ', h('span.faint', {}, row.kind)),
      [row.used, row.free, row.capacity].map((units) => h('td.number', {}, figure(units)))))),
    h('h3', {}, node.holders.length ? counted(node.holders.length, 'holder') : 'No pod holds a GPU here'),
    h('ul.holders', {}, firstOf('holders', node.holders, 40, (holder) => {
      const {namespace, name} = fleet.workloads[holder.workload];
      return holderItem(fleet, node, holder, workloadLink(fleet.ids[holder.workload], `${namespace}/${name}`));
    }, 'li')),
  ];
}

/**
 * @param {Fleet} fleet
 * @param {Workload} workload
 * @param {Problem[]} problems
 * @param {Diagnosis[]} diagnoses
 * @returns {Child}
 */
function workloadDetails(fleet, workload, problems, diagnoses) {
  const id = workloadId(workload);
  const held = fleet.nodes.flatMap((node) =>
    node.holders.filter((holder) => fleet.ids[holder.workload] === id).map((holder) => ({node, holder})));
  const cards = held.reduce((sum, {holder}) => sum + (holder.cards || 0), 0);
  const isPartial = held.some(({holder}) => holder.cards === undefined);
  const subjects = new Set(held.map(({holder}) => `${workload.namespace}/${holder.pod}`));
  const waiting = fleet.waitingById.get(id);
  const diagnosis = diagnoses.find((one) => workloadId(one) === id);
  return [
    factList([
      ['Namespace', workload.namespace], ['Team', fleet.teamLabel && teamName(workload.team)],
      ['Holds', held.length > 0 && `${isPartial ? 'at least ' : ''}${counted(cards, 'card')} on ${
        counted(new Set(held.map(({node}) => node)).size, 'node')}`],
      ['Waiting', waiting && `${counted(waiting.waitingPods || 0, 'pod')} for ${wantsOf(waiting)}`],
      ['Since', waiting && waiting.waitingSince && `${timeBetween(waiting.waitingSince, fleet.asOf)} ago`],
    ]),
    diagnosis && drawDiagnosis(diagnosis),
    findingList(problems.filter((problem) => subjects.has(problem.subject || ''))),
    held.length > 0 && h('h3', {}, counted(held.length, 'holder')),
    h('ul.holders', {}, firstOf('holders', held, 40, ({node, holder}) =>
      holderItem(fleet, node, holder, nodeLink(node.name)), 'li')),
  ];
}

export const closeDetails = () => go({node: '', workload: ''});

/**
 * Nothing, unless the address names one.
 * @param {Fleet} fleet
 * @param {Problem[]} problems
 * @param {Diagnosis[]} diagnoses
 */
export function detailsPanel(fleet, problems, diagnoses) {
  if (!place.node && !place.workload) return null;
  const node = fleet.nodesByName.get(place.node);
  const workload = place.node ? undefined : fleet.workloads[fleet.ids.indexOf(place.workload)];
  const name = workload ? workload.name : place.node || place.workload;
  return h('section.panel.details', {key: place.node + place.workload, id: 'details', tabindex: -1, 'aria-label': name},
    h('div.panel-head', {},
      h('h2', {}, h('small', {}, place.node ? 'Node' : workload ? workload.kind : 'Workload'), name),
      h('button.close', {type: 'button', 'aria-label': 'Close the details', onclick: closeDetails}, '✕')),
    node ? nodeDetails(fleet, node, problems) : workload ? workloadDetails(fleet, workload, problems, diagnoses) :
      notice('note', place.node ? 'It is not among the GPU nodes' : 'It holds no GPU and waits for none',
        'It may have gone. If it comes back, it shows here.'));
}
