// The start of the page that `serve` shows.
import {adviceScreen} from './advice.js';
import {costsScreen} from './costs.js';
import {detailsPanel} from './details.js';
import {focusOn, h, mount} from './dom.js';
import {feed, startFeed} from './feed.js';
import {fitScreen} from './fit.js';
import {pageBody, pageHeader, startFrame} from './frame.js';
import {overviewScreen} from './overview.js';
import {badge} from './parts.js';
import {followAddress, link, place} from './place.js';
import {sightNotice, sourceLine} from './sight.js';
import {waitingScreen} from './waiting.js';
import {counted, figure} from './words.js';

/** @returns {Problem[]} */
function currentProblems() {
  const failure = feed.status.document ? feed.status.document.prometheusFailure : '';
  const problems = feed.problems.document ? feed.problems.document.problems : [];
  if (!failure) return problems;
  return [{
    kind: 'gap', code: 'idleness-unknown', severity: 'warning', message: failure,
    remedy: 'Check the server\'s --prometheus flags. It tries again every minute.',
  }, ...problems];
}

/** @type {{view: string, title: string, draw: (fleet: Fleet) => PageScreen}[]} */
const screens = [
  {view: '', title: 'Fleet', draw: (fleet) => overviewScreen(fleet, currentProblems())},
  {view: 'waiting', title: 'Waiting', draw: (fleet) => waitingScreen(fleet, feed.why)},
  {view: 'fit', title: 'Will it fit?', draw: fitScreen},
  {view: 'costs', title: 'Costs', draw: costsScreen},
  {view: 'advice', title: 'Recommendations', draw: adviceScreen},
];

/** @param {typeof screens[0]} current @param {number} waiting */
function navigation(current, waiting) {
  return h('nav', {'aria-label': 'Screens'}, screens.map((one) =>
    link({view: one.view, node: '', workload: ''}, {'aria-current': one === current && 'page'},
      one.title, one.view === 'waiting' && waiting > 0 && badge(figure(waiting), 'warning'))));
}

/** @type {Element | null} What had the focus when the screen was hidden. */
let focusBeforeBlindness = null;

/** @param {boolean} isHidden */
function keepFocusThrough(isHidden) {
  const focused = document.activeElement;
  if (isHidden && focused && focused.closest('#screen')) focusBeforeBlindness = focused;
  if (isHidden || !focusBeforeBlindness) return;
  const element = focusBeforeBlindness;
  focusBeforeBlindness = null;
  if (focused === document.body) queueMicrotask(() => focusOn(element, true));
}

function livePage() {
  const current = screens.find((one) => one.view === place.view) || screens[0];
  const unseen = sightNotice();
  const diagnoses = feed.why.document ? feed.why.document.workloads : [];
  const problems = currentProblems();
  const state = unseen ? 'No data' : problems.length > 0 && counted(problems.length, 'problem');
  document.title = [state, current.title, 'gpupool'].filter(Boolean).join(' · ');
  keepFocusThrough(Boolean(unseen));
  return [
    pageHeader(sourceLine(), navigation(current, unseen ? 0 : diagnoses.length)),
    unseen && h('div.curtain', {id: 'curtain'}, unseen),
    feed.fleet && pageBody(current.draw(feed.fleet), detailsPanel(feed.fleet, problems, diagnoses), Boolean(unseen)),
  ];
}

followAddress();
startFrame();
mount(livePage);
startFeed();
