// The answers to "will it fit?", in words.
import {h} from './dom.js';
import {badge, findingList, firstOf, sentence, sign} from './parts.js';
import {go, nodeLink} from './place.js';
import {counted, figure, heading, memory, modelName, money, resourceName} from './words.js';

/** @typedef {import('./parts.js').Tone} Tone */

/** @type {Record<string, [Tone, string, string] | undefined>} */
const verdictWords = {
  'fits': ['good', 'It fits', 'Every pod gets a node, in whatever order they arrive.'],
  'fits-if-packed': ['warning', 'It fits if packed', 'There is room, but some orders of arrival strand a pod.'],
  'preempts': ['warning', 'It fits only by evicting', 'There is room only if pods of lower priority go.'],
  'does-not-fit': ['error', 'It does not fit', ''],
  'unknown': ['note', 'It is not known', 'Something that decides it could not be read, or is not modelled.'],
};

/** @param {Tone} tone @param {string} title @param {string} text */
const verdictLine = (tone, title, text) =>
  h('div.verdict', {class: tone, role: 'status'}, sign(tone), h('div', {}, h('h3', {}, title), h('p', {}, text)));

/** @param {PlannedWorkload} workload */
function plannedItem({namespace, name, role, resource, unitsPerPod, replicas, placements}) {
  const each = resource ? `, each ${unitsPerPod} × ${resourceName(resource)}` : '';
  return h('li', {}, h('b', {}, `${namespace}/${name}${role ? ` (${role})` : ''}`),
    h('div.faint', {}, counted(replicas, 'pod') + each),
    placements.slice(0, 6).map((one, at) => [at > 0 && ', ', nodeLink(one.node), ` (${one.replicas})`]),
    placements.length > 6 && ` and ${counted(placements.length - 6, 'more node')}`);
}

/** @param {PlanDocument} plan */
export function planVerdict(plan) {
  const [tone, title, text] = verdictWords[plan.verdict] || ['note', heading(plan.verdict), ''];
  const toAdd = (plan.nodesToAdd || []).map((shape) =>
    `${counted(shape.nodes, 'node')} like ${shape.like}${shape.instanceType ? ` (${shape.instanceType})` : ''}`);
  const evicted = (plan.candidates || []).map((pod) => `${pod.namespace}/${pod.name}`);
  return [
    verdictLine(tone, title, toAdd.length ? `There would be room with ${toAdd.join(' and ')}.` : text),
    findingList(plan.findings),
    h('ul.holders', {}, firstOf('planned', plan.workloads, 12, plannedItem, 'li')),
    evicted.length > 0 && h('p', {}, `May be evicted: ${evicted.slice(0, 8).join(', ')}`,
      evicted.length > 8 ? ` and ${evicted.length - 8} more.` : '.'),
    plan.notChecked.length > 0 && h('p.footnote', {}, `Not checked: ${plan.notChecked.join(', ')}.`),
  ];
}

/** @type {Record<SizeOption['room'], [Tone, string]>} */
const roomWords = {
  'now': ['good', 'room now'], 'after-cutting': ['warning', 'after cutting'], 'unknown': ['note', 'not known'],
  'none': ['error', 'no room'],
};

/** @param {SizeOption[]} options */
export function bestOption(options) {
  return Object.keys(roomWords).map((room) => options.find((option) => option.room === room)).find(Boolean);
}

/** @param {SizeOption} option */
const optionWords = (option) =>
  `${option.profile ? `a ${option.profile} slice` : counted(option.cards, 'card')} of ${modelName(option.gpu)}`;

/** @param {SizeDocument} size @returns {[Tone, string, string]} */
function sizeWords(size) {
  const best = bestOption(size.options);
  const reason = size.reason ? sentence(size.reason) : '';
  if (size.starts === 'unknown' || (best && best.room === 'unknown')) return ['note', 'It is not known', reason];
  if (!best) return ['error', 'It does not fit', reason || 'No card of this fleet whose memory is known can serve it.'];
  if (best.room === 'now') return ['good', 'There is room now', `On ${optionWords(best)}.`];
  if (best.room === 'after-cutting') return ['warning', 'There is room if a card is cut', `On ${optionWords(best)}.`];
  return ['error', 'There is no room now', `It needs ${optionWords(best)}.`];
}

/** @param {SizeDocument} size @param {SizeOption | undefined} chosen */
export function sizeVerdict(size, chosen) {
  const facts = [size.model.name, size.weightsMiB && `${memory(size.weightsMiB)} of weights`,
    size.context && `${figure(size.context)} tokens`, size.engine];
  return [
    verdictLine(...sizeWords(size)),
    h('p.faint', {}, facts.filter(Boolean).join(' · ')),
    size.options.map((option) => h('button.option', {
      type: 'button', 'aria-pressed': String(option === chosen), onclick: () => go({option: option.gpu}),
    }, h('span.spread', {}, h('b', {}, sentence(optionWords(option)).slice(0, -1)),
      badge(roomWords[option.room][1], roomWords[option.room][0])),
    h('span.faint', {}, `${figure(option.concurrency, 1)} full requests at once`,
      option.hourlyPrice !== null && ` · ${money(option.hourlyPrice, size.currency)} an hour`),
    option.flags.length > 0 && h('code', {}, option.flags.join(' ')))),
    size.tooSmall.length > 0 && h('p.faint', {}, `Too small: ${size.tooSmall.map(modelName).join(', ')}.`),
    findingList(size.findings),
    h('p.footnote', {}, 'An estimate of GPU memory alone. Paste the manifest to check taints, quotas and CPU.'),
  ];
}
