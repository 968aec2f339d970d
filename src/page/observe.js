// Notes which parts of the page changed since the last look.

/** Nodes that were added or had an attribute changed: all below them is collected again. @type {Set<Node>} */
const changed = new Set();
/** Elements on the way from the root to any change: their children are measured again. @type {Set<Node>} */
const paths = new Set();
/** Nodes whose text is no longer what the last look reported. @type {Set<Node>} */
const rewritten = new Set();
/** What no observer reports, as last seen: fields' values. @type {Map<Element, string>} */
const polled = new Map();
/** @type {Set<Document | ShadowRoot>} */
const roots = new Set();
/** @type {Element[]} */
let animated = [];
/** Elements with an animation that is no mere transition. @type {Set<Element>} */
let restless = new Set();
let restyledAll = false;
let changeCount = 0;
/** @type {Set<() => void>} */
const sleepers = new Set();

/** In milliseconds. */
const LONGEST_TRANSITION = 1000;

const observer = new MutationObserver(noteMutations);

function wakeSleepers() {
  for (const wake of sleepers) wake();
}

/** @param {Document | ShadowRoot} root */
function observeRoot(root) {
  if (roots.has(root)) return;
  roots.add(root);
  // These events do not leave their root.
  if (root !== document) for (const type of ['load', 'scroll']) root.addEventListener(type, noteEvent, true);
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
}

/** @param {Node | null} node */
function touch(node) {
  for (; node && !paths.has(node); node = drawnParent(node)) paths.add(node);
}

/** @param {MutationRecord[]} records */
function noteMutations(records) {
  for (const { type, target, addedNodes, attributeName } of records) {
    const node = target instanceof ShadowRoot ? target.host : target;
    touch(node);
    if (type !== 'attributes' || attributeName === 'aria-label') rewritten.add(node);
    // An inline style shows in the measurements, and animations rewrite it at every frame.
    if (type === 'childList' ? /** @type {Element} */ (node).shadowRoot : attributeName !== 'style') changed.add(node);
    for (const added of addedNodes) {
      changed.add(added);
      if (added.nodeName === 'STYLE' || node.nodeName === 'STYLE') restyledAll = true;
    }
  }
  changeCount += records.length;
  if (records.length) wakeSleepers();
}

/** @param {Event} event */
function noteEvent(event) {
  const [target] = event.composedPath();
  if (event.type === 'load' && target instanceof HTMLLinkElement) restyledAll = true;
  if (event.type === 'actiondex-shadow' && target instanceof Node) changed.add(target);
  if (target instanceof Element) touch(target);
  wakeSleepers();
}

/** Focus, scrolling, style sheets, frames and new shadow roots change what is drawn without a mutation. */
function listenForRestyling() {
  for (const type of ['focusin', 'focusout', 'load', 'scroll', 'actiondex-shadow']) document.addEventListener(type, noteEvent, true);
}

/** @param {Element} element */
function polledState(element) {
  return `${/** @type {HTMLInputElement} */ (element).checked} ${shownValue(element)}`;
}

/** The animations under way: those that end within a moment, or the others. @param {boolean} brief */
function runningAnimations(brief) {
  const all = [...roots].flatMap((root) => root.getAnimations());
  return all.filter((each) => each.playState === 'running' && Number(each.effect?.getComputedTiming().endTime) <= LONGEST_TRANSITION === brief);
}

/** @param {Animation} animation */
function targetOf({ effect }) {
  return /** @type {KeyframeEffect} */ (effect).target ?? [];
}

/** Brings the sets above up to date, and says whether there is anything new to collect. */
function noteUnreported() {
  noteMutations(observer.takeRecords());
  for (const root of roots) if (!root.isConnected) roots.delete(root);
  for (const [element, state] of polled) {
    if (!element.isConnected) polled.delete(element);
    else if (state !== polledState(element)) {
      changed.add(element);
      touch(element);
    }
  }
  animated.forEach(touch);
  animated = runningAnimations(true).flatMap(targetOf);
  animated.forEach(touch);
  const before = restless;
  restless = new Set(runningAnimations(false).flatMap(targetOf));
  for (const element of [...before, ...restless]) if (before.has(element) !== restless.has(element)) touch(element);
  return paths.size > 0 || restyledAll;
}
