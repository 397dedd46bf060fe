// The map is one stop for Tab, however many nodes it has. Within it the arrow keys move.

let lastVisited = '';

/**
 * The node that Tab leads to.
 * @param {string[]} names
 */
export function tabStop(names) {
  const focused = document.activeElement;
  if (focused instanceof HTMLElement && focused.dataset.node) lastVisited = focused.dataset.node;
  return names.includes(lastVisited) ? lastVisited : names[0];
}

/**
 * The nearest tile of the next row.
 * @param {HTMLElement[]} tiles
 * @param {number} from
 * @param {1 | -1} step
 */
function tileInNextRow(tiles, from, step) {
  const start = tiles[from].getBoundingClientRect();
  let best = {index: from, distance: Infinity, top: 0};
  for (let index = from + step; index >= 0 && index < tiles.length; index += step) {
    const {top, left, width} = tiles[index].getBoundingClientRect();
    if ((top - start.top) * step < 4) continue;
    if (best.index !== from && Math.abs(top - best.top) > 4) break;
    const distance = Math.abs(left + width / 2 - start.left - start.width / 2);
    if (distance < best.distance) best = {index, distance, top};
  }
  return best.index;
}

/** @param {KeyboardEvent} event */
export function moveInMap(event) {
  const tiles = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('#map .tile')]);
  const from = tiles.findIndex((one) => one === event.target);
  /** @type {Record<string, (() => number) | undefined>} */
  const moves = {
    ArrowLeft: () => Math.max(from - 1, 0),
    ArrowRight: () => Math.min(from + 1, tiles.length - 1),
    ArrowUp: () => tileInNextRow(tiles, from, -1),
    ArrowDown: () => tileInNextRow(tiles, from, 1),
    Home: () => 0,
    End: () => tiles.length - 1,
  };
  const move = moves[event.key];
  if (from < 0 || !move || event.altKey || event.metaKey) return;
  event.preventDefault();
  const target = tiles[move()];
  for (const one of tiles) if (one.tabIndex === 0) one.tabIndex = -1;
  target.tabIndex = 0;
  target.focus();
}
