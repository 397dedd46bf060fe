// Each row's share of the fleet, period by period.
import {h} from './dom.js';
import {day, percent} from './words.js';

const rowsWithAColour = 7;

/** @param {number} rank */
export const rowPaint = (rank) => rank < rowsWithAColour ? `paint-${rank}` : 'paint-other';

/** @param {CostDocument} bill */
function chartBands({rows, unallocated, noData, periods}) {
  const rest = rows.slice(rowsWithAColour);
  const restShares = periods.map((_, at) => rest.reduce((sum, row) => sum + row.shareByPeriod[at], 0));
  return [
    ...rows.slice(0, rowsWithAColour).map((row, rank) =>
      ({name: row.name, paint: rowPaint(rank), shares: row.shareByPeriod})),
    {name: `${rest.length} more`, paint: 'paint-other', shares: restShares},
    {name: 'Unallocated', paint: 'unallocated', shares: unallocated.shareByPeriod},
    {name: 'No data', paint: 'no-data', shares: noData.shareByPeriod},
  ].filter((band) => band.shares.some((share) => share > 0));
}

/** @param {CostDocument} bill */
export function shareChart(bill) {
  const {periods, window: {start, end}} = bill;
  const bands = chartBands(bill);
  const isShort = Date.parse(end) - Date.parse(start) < 3 * 86400e3;
  const when = (/** @type {string} */ time) => isShort ? `${day(time)} ${time.slice(11, 16)} UTC` : day(time);
  const ticks = [start, periods.length > 2 && periods[Math.floor(periods.length / 2)].start, end];
  return [
    h('div.chart', {role: 'img', 'aria-label': 'The shares over time, stacked in the order of the table below'},
      h('div.scale', {}, ['100%', '50%', '0'].map((mark) => h('span', {}, mark))),
      h('div.columns', {}, periods.map((period, at) => h('div', {
        title: [when(period.start), ...bands.map((band) => `${band.name}: ${percent(band.shares[at], 1)}`)].join('\n'),
      }, bands.map((band) =>
        band.shares[at] > 0 && h('i.band', {class: band.paint, '--size': band.shares[at].toFixed(4)}))))),
      h('div.ticks', {}, ticks.map((time) => time && h('span', {}, when(time))))),
    h('div.legend', {}, bands.map((band) => h('span.chip', {}, h('i.band', {class: band.paint}), band.name))),
  ];
}

/**
 * One row's line by itself, which needs no colour to be found.
 * @param {number[]} shares
 * @param {string} paint
 */
export function sparkline(shares, paint) {
  const most = Math.max(...shares, 1e-9);
  return h('span.spark', {role: 'img', 'aria-label': `at most ${percent(most, 1)}`},
    shares.map((share) => h('i.band', {class: paint, '--size': (share / most).toFixed(3)})));
}
