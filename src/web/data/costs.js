// What `cost` says: who held how much, what of it was idle, and what it cost.
import {withQuery} from './api.js';
import {rowPaint, shareChart, sparkline} from './cost_chart.js';
import {h} from './dom.js';
import {isFound} from './filter.js';
import {fromHistory, hasHistory} from './history.js';
import {badge, choice, figures, findingList, firstOf, panel, table} from './parts.js';
import {go, place} from './place.js';
import {day, figure, modelName, money, percent} from './words.js';

/** @param {number} value */
const hours = (value) => figure(value, value < 100 ? 1 : 0);

/** @param {CostDocument} bill @param {CostAmount} amount */
function priceOf({currency}, {cost, unpricedGpuHours}) {
  return cost === undefined ? 'no price' : money(cost, currency) + (unpricedGpuHours ? '+' : '');
}

/** @param {CostDocument} bill */
function billFigures(bill) {
  const {total, unallocated, noData, currency} = bill;
  const held = total.gpuHours - unallocated.gpuHours;
  const hasMoney = currency !== undefined;
  return figures([
    hasMoney ? [priceOf(bill, total), 'Cost', `${hours(total.gpuHours)} GPU-hours`] :
      [hours(total.gpuHours), 'GPU-hours', 'for money, start the server with --prices'],
    [hours(held), 'Hours held', `${percent(held, total.gpuHours)} of those seen`],
    [total.idleCost === undefined ? hours(total.idleGpuHours || 0) : money(total.idleCost, currency), 'Held and idle',
      `${percent(total.idleGpuHours || 0, held)} of the hours held${
        total.unmeasuredGpuHours ? `; ${percent(total.unmeasuredGpuHours, held)} not measured` : ''}`],
    [hasMoney ? priceOf(bill, unallocated) : hours(unallocated.gpuHours), 'Unallocated', 'held by nobody'],
    [hours(noData.gpuHours), 'Hours without data', 'neither idle nor free'],
  ]);
}

/** @param {CostDocument} bill @param {CostRow} row @param {string} paint */
function billRow(bill, row, paint) {
  const models = row.models.map((one) => `${modelName(one.model)}: ${hours(one.gpuHours)}`);
  const {idleGpuHours: idle, unmeasuredGpuHours: unmeasured} = row;
  return h('tr', {key: `${paint} ${row.name}`},
    h('th', {scope: 'row'}, h('span.chip', {}, h('i.band', {class: paint}), row.name)),
    bill.currency !== undefined && h('td.number', {}, h('b', {}, priceOf(bill, row))),
    h('td.number', {}, percent(row.share, 1)),
    h('td.number', {}, hours(row.gpuHours)),
    h('td.number', {}, idle !== undefined && hours(idle),
      unmeasured ? h('div.faint', {}, `${hours(unmeasured)} not measured`) : null),
    h('td', {}, sparkline(row.shareByPeriod, paint)),
    h('td.prose', {}, models.join(' · ')));
}

/** @param {CostDocument} bill */
function drawBill(bill) {
  const rows = bill.rows.map((row, rank) => ({row, rank})).filter(({row}) => isFound(row.name));
  const titles = ['Name', '>Cost', '>Share', '>GPU-hours', '>Idle hours', 'Over time', 'Hours by model'];
  return [
    panel('bill', `${day(bill.window.start)} to ${day(bill.window.end)}`,
      bill.synthetic && badge('made-up history', 'warning'), billFigures(bill), findingList(bill.findings)),
    panel('shares', `Share of the fleet's ${bill.shareOf === 'cost' ? 'cost' : 'hours'}`, null, shareChart(bill)),
    h('section.panel.bill-rows', {}, table(titles.filter((title) => title !== '>Cost' || bill.currency !== undefined), [
      firstOf('bill', rows, 30, ({row, rank}) => billRow(bill, row, rowPaint(rank)), 'tr'),
      billRow(bill, {...bill.unallocated, name: 'Unallocated'}, 'unallocated'),
      bill.noData.gpuHours > 0 && billRow(bill, {...bill.noData, name: 'No data'}, 'no-data'),
    ])),
  ];
}

/** @type {string | null} What is typed and not yet asked for. */
let typedLabel = null;

/** @param {string} by */
function groupingControls(by) {
  const label = by.startsWith('label=') ? by.slice('label='.length) : '';
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({target}) => {
    typedLabel = null;
    go({by: target.value.trim() ? `label=${target.value.trim()}` : 'namespace'});
  };
  return h('div.aside.grouping', {},
    choice('Costs by', 'by', [['namespace', 'Namespace'], ['workload', 'Workload'], ['model', 'Model']], by),
    h('input', {
      id: 'cost-label', 'aria-label': 'Costs by this label', placeholder: 'or a label, such as team',
      value: typedLabel === null ? label : typedLabel, oninput: (event) => typedLabel = event.target.value, onchange,
    }));
}

/** @param {Fleet} fleet @returns {PageScreen} */
export function costsScreen({teamLabel}) {
  const by = place.by || (teamLabel ? `label=${teamLabel}` : 'namespace');
  return {main: [hasHistory() && groupingControls(by), fromHistory(withQuery('cost', {by}), 'Costs', drawBill)]};
}
