// The tree as it is drawn, through open shadow roots and slots, and the names that nodes go by.

/** @type {WeakMap<Node, number>} */
const ids = new WeakMap();
/** @type {Map<number, WeakRef<Node>>} */
const nodes = new Map();
let lastId = 0;

/** Stands between the selectors of a shadow host and of an element in its root. */
const INTO_SHADOW = ' >>> ';

/** @param {Node} node */
function idOf(node) {
  let id = ids.get(node);
  if (id === undefined) {
    id = ++lastId;
    ids.set(node, id);
    if (node.nodeType === Node.ELEMENT_NODE) nodes.set(id, new WeakRef(node));
  }
  return id;
}

/** @param {number} id @returns {HTMLElement | null} */
function elementOf(id) {
  const node = nodes.get(id)?.deref();
  return node?.isConnected ? /** @type {HTMLElement} */ (node) : null;
}

/** @param {Node} node @returns {Element | null} */
function drawnParent(node) {
  const parent = /** @type {Element} */ (node).assignedSlot ?? node.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/** @param {Element} element @returns {Node[]} */
function drawnChildren(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length) return assigned;
  const children = [];
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** @param {Node | null} inner @param {Node} outer */
function isWithin(inner, outer) {
  while (inner && inner !== outer) inner = drawnParent(inner);
  return inner !== null;
}

function focusedElement() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused;
}

/** A CSS selector that matches this element alone. @param {Element} element @returns {string} */
function selectorOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const steps = [];
  for (let each = /** @type {Element | null} */ (element); each; each = each.parentElement) {
    const byId = each.id && `#${CSS.escape(each.id)}`;
    if (byId && root.querySelectorAll(byId).length === 1) {
      steps.unshift(byId);
      break;
    }
    let position = 1;
    for (let before = each.previousElementSibling; before; before = before.previousElementSibling) position++;
    const step = `${CSS.escape(each.localName)}:nth-child(${position})`;
    steps.unshift(each.parentElement ? step : root === document ? ':root' : `:host > ${step}`);
  }
  return (root instanceof ShadowRoot ? selectorOf(root.host) + INTO_SHADOW : '') + steps.join(' > ');
}

/** The inverse of `selectorOf`. @param {string} selector */
function elementAt(selector) {
  /** @type {Element | null} */
  let found = null;
  /** @type {ParentNode | null | undefined} */
  let root = document;
  for (const part of selector.split(INTO_SHADOW)) {
    found = root?.querySelector(part) ?? null;
    root = found?.shadowRoot;
  }
  return found;
}
