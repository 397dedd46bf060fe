// Numbers, times and names as people read them.

const numberFormats = [0, 1, 2].map((digits) => new Intl.NumberFormat('en', {maximumFractionDigits: digits}));

/** @param {number} value @param {0 | 1 | 2} [digits] */
export const figure = (value, digits = 0) => numberFormats[digits].format(value);

/** @param {number} cards */
export const cardFigure = (cards) => figure(cards, cards < 10 ? 1 : 0);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${figure(count, 2)} ${noun}${figure(count, 2) === '1' ? '' : 's'}`;

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole > 0 ? 100 * part / whole : 0;
  return share > 0 && share < 1 ? '<1%' : `${figure(share)}%`;
}

/** @param {number} amount @param {string | null | undefined} currency */
export function money(amount, currency) {
  const number = Math.abs(amount) < 100 ? amount.toFixed(2) : figure(amount);
  return currency && currency.length === 1 ? currency + number : `${number} ${currency || ''}`.trim();
}

/** @param {number} mebibytes */
export const memory = (mebibytes) =>
  mebibytes < 1024 ? `${figure(mebibytes)} MiB` : `${figure(mebibytes / 1024, 1)} GiB`;

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  if (whole < 120) return `${whole}s`;
  if (whole < 2 * 3600) return `${Math.floor(whole / 60)}m`;
  return whole < 2 * 86400 ? `${Math.floor(whole / 3600)}h` : `${Math.floor(whole / 86400)}d`;
}

/** @param {string} from @param {string} to */
export const timeBetween = (from, to) => duration((Date.parse(to) - Date.parse(from)) / 1000);

/** @param {string | number} time */
export const day = (time) => new Date(time).toLocaleDateString('en', {month: 'short', day: 'numeric', timeZone: 'UTC'});

/**
 * "devices-unhealthy" as "Devices unhealthy".
 * @param {string} code
 */
export function heading(code) {
  const words = code.replace(/-/g, ' ').replace(/\b(gpu|mig|dra|cpu)(s?)\b/g, (_, name, s) => name.toUpperCase() + s);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {string} product */
export const modelName = (product) => product.replace(/^NVIDIA-/, '').replace(/-/g, ' ') || 'Model not labelled';

/** @param {string} resource */
export const resourceName = (resource) => resource.replace(/^nvidia\.com\//, '');

/** @param {string} team */
export const teamName = (team) => team || '(no team)';

/** @param {Named} workload */
export const workloadId = (workload) => `${workload.namespace}/${workload.kind}/${workload.name}`;

/** @param {Workload} workload */
export function wantsOf(workload) {
  const wants = Object.entries(workload.wants || {}).map(([name, units]) => `${units} × ${name}`);
  return wants.join(', ') || 'part of a card';
}
