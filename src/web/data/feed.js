// Keeps the documents fresh while the page is in view.
import {askAgain} from './api.js';
import {redraw} from './dom.js';
import {indexFleet} from './fleet.js';
import {assignTeamColours} from './paint.js';
import {duration} from './words.js';

/** @template T @typedef {import('./api.js').Answer<T>} Answer */

export const feed = {
  /** @type {Answer<StatusDocument>} */ status: {status: 202},
  /** @type {Answer<FleetDocument>} */ map: {status: 202},
  /** @type {Answer<WhyDocument>} */ why: {status: 202},
  /** The last that was seen; not to be shown while the cluster is not. */
  fleet: /** @type {Fleet | null} */ (null),
  /** @type {Answer<ProblemsDocument>} */ problems: {status: 202},
  /** When the server last had the cluster in sight, by this machine's clock. */ seenAt: 0,
};

/** @param {() => Promise<void>} step @param {number} milliseconds From one start to the next. */
async function repeat(step, milliseconds) {
  for (;;) {
    const start = performance.now();
    if (!document.hidden) await step().catch(console.error);
    const rest = Math.max(milliseconds - (performance.now() - start), milliseconds / 4);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/**
 * An age in days is no reason to draw a thousand nodes every second.
 * @param {Answer<StatusDocument>} answer
 */
function statusAsShown({document: status}) {
  return status ? JSON.stringify({...status, dataAgeSeconds: duration(status.dataAgeSeconds || 0)}) : null;
}

async function refreshFleet() {
  const patience = 15;
  const [status, map, problems] = await Promise.all([askAgain('status', feed.status, patience),
    askAgain('fleet', feed.map, patience), askAgain('problems', feed.problems, patience)]);
  if (status.document && status.document.dataAgeSeconds !== null) {
    feed.seenAt = Date.now() - 1000 * status.document.dataAgeSeconds;
  }
  const isSameStatus = status.document && statusAsShown(status) === statusAsShown(feed.status);
  if (isSameStatus && map === feed.map && problems === feed.problems) return;
  if (map !== feed.map && map.document) {
    feed.fleet = indexFleet(map.document);
    assignTeamColours(feed.fleet.teams.map((team) => team.name));
  }
  // The last list keeps the hidden screen as tall as it was, and so the reader's place in it.
  Object.assign(feed, {status, map, problems: problems.document ? problems : {...feed.problems, tag: ''}});
  redraw();
}

async function refreshWhy() {
  const why = await askAgain('why', feed.why);
  if (why === feed.why || (why.failure && !feed.map.document)) return;
  feed.why = why;
  redraw();
}

export function startFeed() {
  repeat(refreshFleet, 400);
  repeat(refreshWhy, 1000);
}

/** @type {Map<string, {answer: Answer<any>, due: number}>} */
const slowAnswers = new Map();

/**
 * What Prometheus says, which takes a while. Asked for as long as a screen draws it.
 * @param {string} path
 * @returns {Answer<any>}
 */
export function slowAnswer(path) {
  const entry = slowAnswers.get(path) || {answer: {status: 202}, due: 0};
  slowAnswers.set(path, entry);
  if (Date.now() >= entry.due) {
    entry.due = Infinity;
    askAgain(path, entry.answer).then((answer) => {
      const isWorking = answer.status === 202 || answer.status === 429;
      const pause = isWorking ? 500 : answer.failure ? 5000 : 60000;
      if (!isWorking) entry.answer = answer;
      entry.due = Date.now() + pause;
      setTimeout(redraw, pause + 10);
      redraw();
    });
  }
  return entry.answer;
}
