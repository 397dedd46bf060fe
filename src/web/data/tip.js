// Says what a tile is too small to say. It lies outside the views, so that pointing redraws nothing.
import {counted, modelName} from './words.js';

const tipBox = document.createElement('div');
tipBox.className = 'tip';
tipBox.hidden = true;
document.body.append(tipBox);

export function hideTip() {
  tipBox.hidden = true;
}
addEventListener('wheel', hideTip, {passive: true});
addEventListener('focusout', hideTip);

/**
 * @param {Element} target
 * @param {Fleet} fleet
 * @param {FleetNode} node
 * @param {string} cards
 */
export function showTip(target, fleet, node, cards) {
  const owners = [...new Set(node.holders.map((holder) => fleet.workloads[holder.workload]))];
  const lines = [node.name, `${modelName(node.model)}: ${cards}`, (node.status || []).join(', '),
    ...owners.slice(0, 5).map((owner) => `${owner.namespace}/${owner.name}`),
    owners.length > 5 ? `and ${counted(owners.length - 5, 'more workload')}` : ''];
  tipBox.replaceChildren(...lines.filter(Boolean).map((line) =>
    Object.assign(document.createElement('div'), {textContent: line})));
  tipBox.hidden = false;
  const {left, top, bottom} = target.getBoundingClientRect();
  const fitsBelow = bottom + tipBox.offsetHeight + 16 < innerHeight;
  tipBox.style.left = `${Math.max(8, Math.min(left, innerWidth - tipBox.offsetWidth - 24))}px`;
  tipBox.style.top = `${fitsBelow ? bottom + 8 : top - tipBox.offsetHeight - 8}px`;
}
