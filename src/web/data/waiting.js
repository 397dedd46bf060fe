// The workloads that wait, each with its cause and its fix, the longest wait first.
import {drawDiagnosis} from './diagnosis.js';
import {h} from './dom.js';
import {isFound, noFilters} from './filter.js';
import {badge, button, failed, findingList, firstOf, meter, notice, panel} from './parts.js';
import {go, link, place, workloadLink} from './place.js';
import {counted, figure, heading, timeBetween, wantsOf, workloadId} from './words.js';

/** @param {Fleet} fleet @param {Diagnosis} diagnosis */
function waitingItem(fleet, diagnosis) {
  const id = workloadId(diagnosis);
  const workload = fleet.waitingById.get(id);
  const name = `${diagnosis.namespace}/${diagnosis.name}`;
  const facts = [diagnosis.kind, diagnosis.waitingPods > 0 && counted(diagnosis.waitingPods, 'pod'),
    workload && `each wants ${wantsOf(workload)}`];
  return h('article.panel.waiter', {key: id},
    h('div.panel-head', {},
      h('h2', {}, fleet.ids.includes(id) ? workloadLink(id, name) : name,
        h('span', {}, facts.filter(Boolean).join(' · '))),
      workload && workload.waitingSince &&
        badge(`waiting ${timeBetween(workload.waitingSince, fleet.asOf)}`, 'warning')),
    drawDiagnosis(diagnosis));
}

/** @param {Diagnosis[]} diagnoses */
function causesPanel(diagnoses) {
  /** @type {Map<string, number>} */
  const workloads = new Map();
  for (const {code} of diagnoses) if (code) workloads.set(code, (workloads.get(code) || 0) + 1);
  const causes = [...workloads].sort((one, other) => other[1] - one[1]);
  return causes.length > 0 && panel('causes', 'Causes', h('span.faint', {}, 'workloads'), causes.map(([code, count]) =>
    h('button.team', {
      key: code, type: 'button', 'aria-pressed': String(place.q === code),
      onclick: () => go({q: place.q === code ? '' : code}),
    }, h('span.team-name', {}, heading(code)), h('small'), h('b', {}, figure(count)), meter(count / causes[0][1]))));
}

/** @param {Fleet} fleet @param {import('./api.js').Answer<WhyDocument>} why @returns {PageScreen} */
export function waitingScreen(fleet, {document: why, failure}) {
  if (failure) return {main: failed('The causes are not known', failure)};
  if (!why) return {main: notice('busy', 'Looking for the causes', 'Each fix is tried on a copy of the cluster.')};
  if (why.workloads.length === 0) {
    return {main: [notice('good', 'No GPU workload is waiting',
      ['To see whether the next one would, ', link({view: 'fit'}, {}, 'ask if it will fit'), '.']),
    findingList(why.findings)]};
  }
  /** @param {Diagnosis} diagnosis */
  const since = (diagnosis) => (fleet.waitingById.get(workloadId(diagnosis)) || {waitingSince: ''}).waitingSince || '~';
  const found = why.workloads
    .filter((one) => isFound(workloadId(one), `${one.namespace}/${one.name}`, one.code, one.message, ...one.pods))
    .sort((one, other) => since(one) < since(other) ? -1 : Number(since(one) > since(other)));
  return {
    main: [findingList(why.findings), firstOf('waiting', found, 25, (diagnosis) => waitingItem(fleet, diagnosis)),
      found.length === 0 &&
        notice('note', 'No waiting workload matches', button('Clear the search', () => go(noFilters)))],
    side: causesPanel(why.workloads),
  };
}
