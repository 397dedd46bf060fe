// Whether the cluster is seen. While it is not, the page says so in place of old numbers.
import {h} from './dom.js';
import {feed} from './feed.js';
import {notice, sentence} from './parts.js';
import {duration} from './words.js';

const dataAge = () => duration((Date.now() - feed.seenAt) / 1000);

/** @param {string} title @param {Failure} failure */
function blindNotice(title, failure) {
  return notice('error', title, sentence(failure.message), failure.remedy && h('b', {}, failure.remedy),
    h('span.faint', {'aria-live': 'off'}, feed.seenAt ? `The last data is ${dataAge()} old, so it is not shown. ` : '',
      'This page keeps trying, and comes back by itself.'));
}

/** Nothing while all is well. */
export function sightNotice() {
  const {document: status, failure} = feed.status;
  if (failure) return blindNotice('The server cannot be reached', failure);
  if (status && status.state === 'blind') {
    return blindNotice('The cluster cannot be seen', {message: status.reason, remedy: status.remedy});
  }
  if (status && status.state === 'seeing' && feed.map.failure && feed.map.status !== 503) {
    return blindNotice('The map cannot be read', feed.map.failure);
  }
  if (status && status.state === 'seeing' && feed.map.document) return null;
  return notice('busy', 'Reading the cluster', 'A large one takes a few seconds. The map shows as soon as it is read.',
    h('span.faint', {}, 'If this lasts, run ', h('code', {}, 'gpupool usage'), ' with the same flags to see why.'));
}

export function sourceLine() {
  const {document: status, failure} = feed.status;
  const age = feed.seenAt ? ` · data ${dataAge()} old` : '';
  const [tone, words] =
    failure ? ['error', `Disconnected${age}`] :
    !status || status.state === 'starting' ? ['', 'Starting'] :
    status.state === 'blind' ? ['error', `Blind${age}`] :
    status.source === 'live' ? ['good', 'Live'] :
    status.source === 'demo' ? ['', 'Demo'] : ['', `Snapshot${age}`];
  return [status && h('span.source-name', {title: status.name}, status.name),
    h('span.pill', {id: 'sight', class: tone}, words)];
}
