// A verdict as marks on the map. The server has decided; this only finds the cards to draw it on.
import {tally} from './fleet.js';
import {counted} from './words.js';

/** @typedef {Map<string, Mark>} Marks */

/** @param {CardShape[]} shapes @param {number} count @returns {CardShape[]} */
function takeCards(shapes, count) {
  let left = count;
  return shapes.map((shape) => shape.state === 'free' && shape.classes !== 'planned' && left-- > 0 ?
    {...shape, classes: 'planned', text: shape.text && 'planned'} : shape);
}

/**
 * @param {CardShape[]} shapes
 * @param {(resource: string) => boolean} isWanted
 * @param {number} count
 * @returns {CardShape[]}
 */
function takeParts(shapes, isWanted, count) {
  let left = count;
  return shapes.map((shape) => ({...shape, parts: shape.parts.map((part) =>
    part.classes.startsWith('part-free') && isWanted(part.resource) && left-- > 0 ?
      {...part, classes: 'used part-planned'} : part)}));
}

/** @param {CardShape[]} shapes @param {PlanDocument['layouts'][0]} layout @returns {CardShape[]} */
function recut(shapes, layout) {
  return layout.cards.map(({slices}, index) => {
    const parts = Object.entries(slices).flatMap(([profile, count]) => Array.from({length: count}, () =>
      ({classes: 'part-free', size: parseInt(profile, 10) || 1, text: '', resource: `nvidia.com/mig-${profile}`})));
    const text = parts.length === 0 && shapes[index] && shapes[index].text ? 'free' : '';
    return {state: parts.length ? 'sliced' : 'free', classes: parts.length ? 'sliced' : 'free', text, note: '', parts};
  });
}

/** @param {CardShape[]} shapes @param {PlannedWorkload} workload @param {number} pods */
function placePods(shapes, {resource, unitsPerPod, claim}, pods) {
  const name = resource || (claim ? claim[0].deviceClass : '');
  /** @param {string} offered A sharing layer's parts name no resource. */
  const isWanted = (offered) => offered === name || offered.startsWith(`${name}/`) || offered === '';
  const isPart = shapes.some((shape) => shape.parts.some((part) =>
    part.classes.startsWith('part-free') && isWanted(part.resource)));
  return isPart ? takeParts(shapes, isWanted, pods * unitsPerPod) : takeCards(shapes, pods * unitsPerPod);
}

/** @param {PlanDocument} plan @returns {Marks} */
export function planMarks(plan) {
  /** @type {Map<string, {pods: [PlannedWorkload, number][], evicted: number, layout?: PlanDocument['layouts'][0]}>} */
  const changes = new Map();
  /** @param {string} node */
  const changeOf = (node) => {
    const change = changes.get(node) || {pods: [], evicted: 0};
    changes.set(node, change);
    return change;
  };
  for (const workload of plan.workloads) {
    for (const {node, replicas} of workload.placements) changeOf(node).pods.push([workload, replicas]);
  }
  for (const layout of plan.layouts) changeOf(layout.node).layout = layout;
  for (const {node} of plan.candidates || []) ++changeOf(node).evicted;
  return new Map([...changes].map(([node, {pods, evicted, layout}]) => {
    const added = pods.reduce((sum, [, replicas]) => sum + replicas, 0);
    const words = [added > 0 && `+${counted(added, 'pod')}`, layout && 'recut', evicted > 0 && `may evict ${evicted}`];
    return [node, {
      text: words.filter(Boolean).join(', '),
      amend: (shapes) => pods.reduce((soFar, [workload, replicas]) => placePods(soFar, workload, replicas),
        layout ? recut(shapes, layout) : shapes),
    }];
  }));
}

/**
 * Each node that has the room which the server found for this option.
 * @param {Fleet} fleet
 * @param {SizeOption} option
 * @returns {Marks}
 */
export function optionMarks(fleet, {gpu, profile, cards, room}) {
  const nodes = fleet.nodes.filter((node) => node.model === gpu && !node.closed && room !== 'none');
  /** @type {Marks} */
  const marks = new Map();
  if (profile && room === 'now') {
    for (const node of nodes) {
      const row = node.resources.find((one) => one.kind === 'mig' && one.profile === profile && one.free > 0);
      if (!row) continue;
      marks.set(node.name, {text: 'room', amend: (shapes) => takeParts(shapes, (name) => name === row.name, 1)});
    }
    return marks;
  }
  const enough = nodes.filter((node) => tally([node]).free >= cards);
  // Where no node has enough, the option spans several.
  for (const node of enough.length ? enough : nodes.filter((one) => tally([one]).free > 0)) {
    marks.set(node.name, {
      text: profile ? 'if cut' : enough.length ? 'room' : 'a part', amend: (shapes) => takeCards(shapes, cards),
    });
  }
  return marks;
}
