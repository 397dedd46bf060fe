// The states of a screen that reads Prometheus, until it has its document.
import {h} from './dom.js';
import {feed, slowAnswer} from './feed.js';
import {command, failed, notice} from './parts.js';

export const hasHistory = () => !feed.status.document || feed.status.document.prometheus;

/**
 * @param {string} path
 * @param {string} what As in "Costs need…".
 * @param {(document: any) => Child} draw
 * @returns {Child}
 */
export function fromHistory(path, what, draw) {
  if (!hasHistory()) {
    return notice('note', `${what} need a Prometheus`,
      'They come from the history that NVIDIA\'s DCGM exporter leaves there. Start the server again with its address:',
      command('gpupool serve --prometheus http://localhost:9090 --prices prices.csv'),
      h('span.faint', {}, 'With ', h('code', {}, '--idle'), ' it looks for one in the cluster.'));
  }
  const {document: answer, failure} = slowAnswer(path);
  if (failure) return failed(`${what} could not be worked out`, failure, 'This page keeps trying.');
  return answer ? draw(answer) :
    notice('busy', 'Reading the history', 'Weeks of a large fleet can take a minute. Other screens work meanwhile.');
}
