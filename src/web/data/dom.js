// Views describe elements, and `redraw` makes the document match by changing only what differs. So scroll positions,
// focus, selections and open <details> outlive an update. A string is always a text node and never markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */
/** @typedef {{tag: string, attributes: Attributes, children: Child[], lazily?: () => Child}} View */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {{[index: number]: Child, length: number}} Children */

/** @type {WeakMap<Node, {key: string, attributes: Attributes}>} */
const drawn = new WeakMap();

/**
 * `tag` may carry classes: "p.note". Among the attributes, `key` tells siblings apart, "--name" is a style's variable,
 * and "onclick" a handler.
 * @param {string} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 * @returns {View}
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split('.');
  if (attributes.class) classes.push(String(attributes.class));
  return {tag: name, attributes: classes.length ? {...attributes, class: classes.join(' ')} : attributes, children};
}

/**
 * An element whose children are made again only when `version` changes.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {string} version
 * @param {() => Child} children
 * @returns {View}
 */
export function lazy(tag, attributes, version, children) {
  return {...h(tag, {...attributes, version}), lazily: children};
}

/** @param {Child} child @param {(View | string)[]} list */
function flatten(child, list) {
  if (Array.isArray(child)) child.forEach((one) => flatten(one, list));
  else if (typeof child === 'number') list.push(String(child));
  else if (child) list.push(/** @type {View | string} */ (child));
  return list;
}

/** @param {HTMLElement} element @param {string} name @param {Attributes[string]} value */
function setAttribute(element, name, value) {
  if (name === 'key' || name === 'version') return;
  if (name.startsWith('on')) Reflect.set(element, name, value);
  else if (name.startsWith('--')) element.style.setProperty(name, value === undefined ? null : String(value));
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : String(value));
}

/** @param {HTMLElement} element @param {View} view @param {Attributes} before */
function patchElement(element, view, before) {
  const after = view.attributes;
  for (const name in before) if (!(name in after)) setAttribute(element, name, undefined);
  for (const name in after) if (after[name] !== before[name]) setAttribute(element, name, after[name]);
  if (!view.lazily) patchChildren(element, view.children);
  else if (after.version !== before.version) patchChildren(element, view.lazily());
  // Setting the same value again would move the caret.
  if ('value' in after && Reflect.get(element, 'value') !== after.value) Reflect.set(element, 'value', after.value);
}

/** @param {View | string} view @returns {Node} */
const createNode = (view) =>
  typeof view === 'string' ? document.createTextNode(view) : document.createElement(view.tag);

/**
 * Without a key, a child is told by its tag, its first class and how many such came before.
 * @param {(View | string)[]} views
 */
function keysOf(views) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return views.map((view) => {
    const {tag, attributes} = typeof view === 'string' ? h('') : view;
    const name = `${tag} ${'key' in attributes ? attributes.key : String(attributes.class).split(' ')[0]}`;
    const earlier = seen.get(name) || 0;
    seen.set(name, earlier + 1);
    return `${earlier} ${name}`;
  });
}

/** @param {Element} parent @param {Child} children */
function patchChildren(parent, children) {
  const views = flatten(children, []);
  const keys = keysOf(views);
  const wanted = new Set(keys);
  /** @type {Map<string, Node>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const record = drawn.get(node);
    if (record && wanted.has(record.key)) kept.set(record.key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  views.forEach((view, index) => {
    const node = kept.get(keys[index]) || createNode(view);
    const before = drawn.get(node) || {attributes: {}};
    if (typeof view !== 'string') patchElement(/** @type {HTMLElement} */ (node), view, before.attributes);
    else if (node.nodeValue !== view) node.nodeValue = view;
    drawn.set(node, {key: keys[index], attributes: typeof view === 'string' ? {} : view.attributes});
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** @type {() => Child} */
let wholePage = () => null;

/** @param {() => Child} view */
export function mount(view) {
  wholePage = view;
  redraw();
}

export function redraw() {
  const focused = document.activeElement;
  patchChildren(/** @type {Element} */ (document.getElementById('app')), wholePage());
  // An element that is moved among its siblings loses the focus.
  if (focused !== document.activeElement && document.activeElement === document.body) focusOn(focused, true);
}

/** @param {Element | null} element @param {boolean} [preventScroll] */
export function focusOn(element, preventScroll = false) {
  if (element instanceof HTMLElement && element.isConnected) element.focus({preventScroll});
}
