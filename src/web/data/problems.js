// What needs attention, the most urgent first. Problems of one code share a line until it is opened.
import {h, redraw} from './dom.js';
import {isFound} from './filter.js';
import {workloadBehind} from './fleet.js';
import {badge, firstOf, panel, sign} from './parts.js';
import {link, place} from './place.js';
import {figure, heading} from './words.js';

/** @type {Set<string>} */
const openedCodes = new Set();

/** @param {Fleet} fleet @param {Problem} problem */
function problemItem(fleet, {subject = '', message}) {
  const node = fleet.nodesByName.has(subject) ? subject : '';
  const workload = node ? '' : workloadBehind(fleet, subject);
  return h('li', {key: subject}, node || workload ? link({node, workload}, {}, message) : message);
}

/** @param {Fleet} fleet @param {Problem[]} group */
function problemGroup(fleet, group) {
  const {code, severity, message, remedy} = group[0];
  /** @param {{target: HTMLDetailsElement}} event */
  const ontoggle = ({target}) => {
    if (target.open) openedCodes.add(code);
    else openedCodes.delete(code);
    redraw();
  };
  return h('details.problem', {key: code, open: openedCodes.has(code), ontoggle},
    h('summary', {}, sign(severity), h('b', {}, heading(code), group.length > 1 && badge(figure(group.length))),
      h('span.gist', {}, message)),
    openedCodes.has(code) && h('div.problem-body', {},
      h('ul', {}, firstOf(`problem ${code}`, group, 8, (problem) => problemItem(fleet, problem), 'li')),
      remedy && h('p.remedy', {}, remedy)));
}

/** @param {Fleet} fleet @param {Problem[]} problems */
export function problemsPanel(fleet, problems) {
  const found = problems.filter((problem) => isFound(problem.message, problem.code));
  /** @type {Map<string, Problem[]>} */
  const groups = new Map();
  for (const problem of found) {
    const group = groups.get(problem.code) || [];
    groups.set(problem.code, group);
    group.push(problem);
  }
  const count = place.q ? `${figure(found.length)} of ${figure(problems.length)} match` : figure(problems.length);
  return panel('problems', ['Problems', problems.length > 0 && h('span', {}, count)],
    problems.length === 0 && h('span.all-well', {}, sign('good'), 'Nothing needs attention'),
    firstOf('problems', [...groups.values()], 5, (group) => problemGroup(fleet, group)));
}
