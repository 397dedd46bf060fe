// Asks the server. Nothing here throws: a failure is an answer.

/**
 * @template T
 * @typedef {object} Answer
 * @property {number} status Zero when the server did not answer.
 * @property {string} [tag]
 * @property {T} [document]
 * @property {Failure} [failure]
 */

/** @param {string} path @param {Record<string, string>} parameters Empty ones are left out. */
export function withQuery(path, parameters) {
  return `${path}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;
}

/**
 * @param {string} path Under /api/v1/.
 * @param {RequestInit} [request]
 * @param {number} [seconds] How long to wait.
 * @returns {Promise<Answer<any>>}
 */
export async function ask(path, request = {}, seconds = 120) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), seconds * 1000);
  try {
    // Without the address's user and password, which fetch refuses; and under the same prefix, behind a proxy.
    const address = new URL(`api/v1/${path}`, location.origin + location.pathname);
    const response = await fetch(address.href, {...request, signal: patience.signal});
    const {status} = response;
    if (status === 304 || status === 202) return {status};
    if (response.ok) return {status, tag: response.headers.get('ETag') || '', document: await response.json()};
    const refusal = await response.json().catch(() => ({}));
    return {status, failure: refusal.error || {message: `the server answered ${status}`, remedy: 'Reload the page.'}};
  } catch (error) {
    return {status: 0, failure: {
      message: `gpupool serve does not answer at ${location.host}`,
      remedy: 'Check that it still runs, and the port-forward if you use one.',
    }};
  } finally {
    clearTimeout(timer);
  }
}

/**
 * The same answer again where nothing has changed.
 * @template T
 * @param {string} path
 * @param {Answer<T>} last
 * @param {number} [seconds]
 * @returns {Promise<Answer<T>>}
 */
export async function askAgain(path, last, seconds) {
  const answer = await ask(path, {headers: last.tag ? {'If-None-Match': last.tag} : {}}, seconds);
  return answer.status === 304 ? last : answer;
}
