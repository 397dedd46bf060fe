// Why one workload waits, and what would let it run.
import {h} from './dom.js';
import {badge, command, findingList, sentence} from './parts.js';
import {nodeLink} from './place.js';
import {counted} from './words.js';

/** @param {Fix} fix @param {number} index */
function drawFix({steps, placements, certain}, index) {
  const pods = placements.reduce((sum, placement) => sum + placement.replicas, 0);
  const [first, ...rest] = steps.map(({message, command: typed}) =>
    [h('p', {}, sentence(message)), typed && command(typed)]);
  return [h('dt.fix', {}, index === 0 ? 'Fix' : 'Or'), h('dd', {},
    first, rest.length < 2 ? rest : h('details', {}, h('summary', {}, `And ${rest.length} more steps`), rest),
    pods > 0 && h('p.faint', {}, `Planned again with that: ${counted(pods, 'pod')} would run on `,
      placements.slice(0, 4).map(({node}, at) => [at > 0 && ', ', nodeLink(node)]),
      placements.length > 4 && ` and ${placements.length - 4} more`, certain ? '.' : ', as far as it is modelled.'))];
}

/** @param {Block} block @param {number} index */
function drawBlock(block, index) {
  return [
    h('dt.cause', {}, index === 0 ? 'Cause' : 'Next'),
    h('dd', {}, h('p', {}, sentence(block.message), ' ', block.code && badge(`${block.layer}: ${block.code}`))),
    block.fixes.map(drawFix),
    block.remedy && [h('dt.fix', {}, 'Try'), h('dd', {}, h('p', {}, block.remedy))],
  ];
}

/** @param {Diagnosis} diagnosis */
export function drawDiagnosis(diagnosis) {
  return [
    h('dl.diagnosis', {}, [diagnosis, ...diagnosis.next].map(drawBlock),
      diagnosis.reported && diagnosis.fixes.length === 0 &&
        [h('dt', {}, 'Said'), h('dd', {}, h('p.faint', {}, diagnosis.reported))]),
    findingList(diagnosis.findings),
  ];
}
