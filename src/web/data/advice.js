// What `recommend` says: the cards that sharing or reclaiming would free, and at what risk.
import {h} from './dom.js';
import {isFound} from './filter.js';
import {fromHistory} from './history.js';
import {badge, command, figures, findingList, firstOf, notice, panel, table} from './parts.js';
import {counted, day, figure, modelName, money, percent, workloadId} from './words.js';

/** @type {Record<string, string | undefined>} */
const riskTones = {low: 'good', medium: 'warning', high: 'error'};

/** @param {Proposal} proposal @param {string | null | undefined} currency */
function proposalPanel({id, model, summary, cardsBefore, cardsAfter, monthlySavings, risk, risks, steps}, currency) {
  return h('article.panel.proposal', {key: id},
    h('div.panel-head', {}, h('h2', {}, id, h('span', {}, modelName(model || ''))),
      h('div.aside', {}, badge(`${risk} risk`, riskTones[risk]),
        monthlySavings !== undefined && h('b.saving', {}, `${money(monthlySavings, currency)} a month`))),
    h('div.shrinks', {role: 'img', 'aria-label': `${cardsBefore} cards become ${cardsAfter}`},
      h('i.stays', {'--size': cardsAfter}, cardsAfter > 0 && `${figure(cardsAfter)} stay`),
      h('i.goes', {'--size': cardsBefore - cardsAfter}, `${figure(cardsBefore - cardsAfter)} freed`)),
    h('p', {}, summary),
    h('ul.risks', {}, risks.map((text) => h('li', {}, text))),
    h('details', {}, h('summary', {}, `How to roll it out, in ${counted(steps.length, 'step')}`),
      h('p.faint', {}, 'These use the files that ', h('code', {}, 'gpupool recommend --out DIR'), ' writes.'),
      h('ol', {}, steps.map((step) => h('li', {}, step.text, step.commands.map(command))))));
}

/** @param {Advised} workload */
function adviceRow(workload) {
  const changes = workload.action !== 'keep' && workload.action !== 'unknown';
  return h('tr', {key: workloadId(workload)},
    h('th', {scope: 'row'}, `${workload.namespace}/${workload.name}`),
    h('td.number', {}, figure(workload.cardsHeld, 2)),
    h('td', {}, badge([workload.action, workload.profile].filter(Boolean).join(' '), changes ? 'good' : '')),
    h('td.prose', {}, workload.reason));
}

/** @param {AdviceDocument} advice */
function drawAdvice(advice) {
  const {monthlySavings, currency, window: {start, end}} = advice;
  const workloads =
    advice.workloads.filter((one) => isFound(workloadId(one), `${one.namespace}/${one.name}`, one.action));
  return [
    panel('advice', ['Recommendations', h('span', {}, `${day(start)} to ${day(end)}`)],
      advice.synthetic && badge('made-up history of another example cluster', 'warning'),
      figures([
        monthlySavings === undefined ? ['–', 'Saved a month', 'start the server with --prices'] :
          [money(monthlySavings, currency), 'Saved a month', 'on the nodes that can go'],
        [figure(advice.cardsFreed), 'Cards freed', `of ${figure(advice.cardsSeen)}`],
        [figure(advice.nodesFreed), 'Nodes that can go'],
        [advice.coverage === null ? '–' : percent(advice.coverage, 1), 'History with data'],
      ]),
      findingList(advice.findings)),
    advice.proposals.length === 0 &&
      notice('note', 'No change is proposed', 'The list below says why, for each workload.'),
    h('div.proposals', {}, advice.proposals.map((proposal) => proposalPanel(proposal, currency))),
    panel('advised', ['Workloads', h('span', {}, figure(workloads.length))], null,
      table(['Workload', '>Cards', 'Advice', 'Why'], firstOf('advised', workloads, 50, adviceRow, 'tr'))),
  ];
}

/** @returns {PageScreen} */
export const adviceScreen = () => ({main: fromHistory('recommend', 'Recommendations', drawAdvice)});
