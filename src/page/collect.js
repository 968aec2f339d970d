// Walks the changed parts of the page and reports them. A subtree that did not change is one `KEPT` record.

// These two travel with a record's flags; `src/page/mod.rs` holds the same values.
const KEPT = 1 << 14;
/** Reported for the first time, but not new on the page. */
const OLD = 1 << 15;

const SKIPPED = new Set(['head', 'script', 'style', 'template', 'noscript', 'link', 'meta', 'br', 'datalist']);
const CLOSED = new Set(['svg', 'select', 'textarea', 'iframe', 'video', 'canvas', 'object']);
const LONGEST_TEXT = 1000;
/** Of a part that is not rendered, only one this small is reported, and only for the fields in it. */
const MOST_HIDDEN_ELEMENTS = 300;

/** @typedef {{state: number, width: number, height: number, open: boolean, wanted: boolean}} Reported */
/** @typedef {{state: number, depth: number, again: boolean, fresh: boolean, wanted: boolean}} Outer */

/** @type {WeakMap<Node, Reported>} */
const reported = new WeakMap();
/** While set, only this region and what changes elsewhere are collected. @type {Element | null} */
let region = null;
const textRange = document.createRange();
let pageLeft = 0;
let pageTop = 0;

/** @param {boolean} again whether to collect unchanged parts as well @returns {unknown[][]} */
function collect(again) {
  /** @type {unknown[][]} */
  const records = [];
  [pageLeft, pageTop] = [scrollX, scrollY];
  const outer = { state: 0, depth: 0, again: again || restyledAll, fresh: false, wanted: !region };
  if (document.documentElement) collectElement(document.documentElement, outer, records);
  for (const set of [changed, paths, rewritten]) set.clear();
  restyledAll = false;
  return records;
}

/** @param {Node} node @param {number} depth @param {number} flags @param {DOMRect} box @returns {unknown[]} */
function recordOf(node, depth, flags, box) {
  const round = (/** @type {number} */ length) => Math.round(length * 4) / 4;
  return [idOf(node), depth, flags, round(box.x + pageLeft), round(box.y + pageTop), round(box.width), round(box.height)];
}

/** @param {Element} element @param {Outer} outer @param {unknown[][]} records */
function collectElement(element, outer, records) {
  const tag = element.localName;
  if (SKIPPED.has(tag) || (tag === 'input' && /** @type {HTMLInputElement} */ (element).type === 'hidden')) return;
  const { state, box } = measure(element, outer.state);
  const before = reported.get(element);
  const onPath = paths.has(element);
  const differs = changed.has(element) || (before !== undefined && ((before.state ^ state) & ~TRANSLUCENT) !== 0);
  if (!outer.again && !differs && !onPath && before?.width === box.width && before.height === box.height) {
    records.push(recordOf(element, outer.depth, KEPT, box));
    return;
  }

  const fresh = outer.fresh || (differs && !(region && isWithin(region, element)));
  const wanted = outer.wanted || fresh || element === region || Boolean(before?.wanted);
  const open = (wanted || onPath || Boolean(before?.open)) && hasContent(element, state, outer.state);
  reported.set(element, { state, width: box.width, height: box.height, open, wanted });
  if (FIELDS.has(tag)) polled.set(element, polledState(element));
  if (element.shadowRoot) observeRoot(element.shadowRoot);

  const record = recordOf(element, outer.depth, (state & FLAGS) | (before || fresh ? 0 : OLD), box);
  record.push(tag, shownValue(element).slice(0, LONGEST_TEXT).toWellFormed(), attributesOf(element));
  if (element instanceof HTMLSelectElement) record.push([...element.options].map((each) => (each.disabled ? '' : each.label)));
  if (element instanceof HTMLInputElement && element.list) record.push([...element.list.options].map((each) => each.value));
  if (element instanceof HTMLLabelElement && element.control) record.push([], idOf(element.control));
  records.push(record);
  if (!open) return;

  const inner = { state, depth: outer.depth + 1, again: outer.again || differs || !before?.open, fresh, wanted };
  for (const child of drawnChildren(element)) {
    if (child.nodeType === Node.ELEMENT_NODE) collectElement(/** @type {Element} */ (child), inner, records);
    else if (child.nodeType === Node.TEXT_NODE) collectText(/** @type {Text} */ (child), inner, records);
  }
}

/** @param {Element} element @param {number} state @param {number} outerState */
function hasContent(element, state, outerState) {
  if (CLOSED.has(element.localName)) return false;
  if (!(state & UNRENDERED) || outerState & UNRENDERED) return true;
  const hasField = element.querySelector('input:not([type=hidden]), select') !== null;
  return hasField && element.getElementsByTagName('*').length <= MOST_HIDDEN_ELEMENTS;
}

/** @param {Text} node @param {Outer} outer @param {unknown[][]} records */
function collectText(node, outer, records) {
  if (!/\S/.test(node.data)) return;
  let box = NO_BOX;
  if (!(outer.state & GONE)) {
    textRange.selectNodeContents(node);
    box = textRange.getBoundingClientRect();
  }
  const unseen = box.width && box.right + pageLeft > 0 ? 0 : VEILED;
  const old = ids.has(node) || outer.fresh || changed.has(node) ? 0 : OLD;
  const record = recordOf(node, outer.depth, (outer.state & (GONE | VEILED | STRUCK)) | unseen | old, box);
  record.push('', node.data.replace(/\s+/g, ' ').slice(0, LONGEST_TEXT).toWellFormed());
  records.push(record);
}

/** Narrows the next looks to the form around some elements. @param {Element[]} elements */
function narrowTo(elements) {
  /** @type {Element | null} */
  let around = elements[0] ?? null;
  while (around && !elements.every((each) => isWithin(each, /** @type {Element} */ (around)))) around = drawnParent(around);
  // One level more, for the heading that says what the form is for.
  region = around && drawnParent(around);
  touch(region);
}
