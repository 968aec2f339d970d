// Measures one element. It judges nothing: what the measurements mean is decided in Rust.

// The same values as `Flags` in the snapshot crate.
const GONE = 1;
const VEILED = 1 << 1;
const POINTER = 1 << 2;
const DISABLED = 1 << 3;
const EDITABLE = 1 << 4;
const CHECKED = 1 << 5;
const STRUCK = 1 << 6;
const BLOCK = 1 << 7;
const FLOATING = 1 << 8;
const SCROLLS = 1 << 9;
const TRANSLUCENT = 1 << 10;
const ANIMATED = 1 << 11;
const FLAGS = (1 << 12) - 1;
// What an element hands down to its children. These stay in the page.
const UNRENDERED = 1 << 16;
const FADED = 1 << 17;
const CLIPPED = 1 << 18;
const POINTING = 1 << 19;
/** What is absolutely positioned escapes a clip unless it is placed from within that clip. */
const HELD = 1 << 20;
const HANDED_DOWN = UNRENDERED | FADED | CLIPPED | HELD | POINTING | STRUCK;

const ATTRIBUTES = /^(id|class|name|type|role|href|title|alt|label|placeholder|autocomplete|datetime|max|aria-.*|data-.*)$/;
const LONGEST_ATTRIBUTE = 200;
const LONGEST_DATA_ATTRIBUTE = 40;
const FIELDS = new Set(['input', 'select', 'textarea']);
/** A box this small, in pixels, shows nothing of what it clips. */
const SLIT = 1;
const NEARLY_OPAQUE = 0.9;
const NO_BOX = new DOMRect();
/** A site file's selectors, by name. @type {[string, string][]} */
let pinned = [];

/**
 * @param {Element} element
 * @param {number} outer its parent's state
 * @returns {{state: number, box: DOMRect}}
 */
function measure(element, outer) {
  let state = (outer & HANDED_DOWN) | fieldState(element);
  if (state & UNRENDERED) return { state: state | GONE, box: NO_BOX };
  const style = getComputedStyle(element);
  const { display } = style;
  if (display === 'none' || (display !== 'contents' && !element.checkVisibility())) {
    return { state: state | UNRENDERED | GONE, box: NO_BOX };
  }
  const box = element.getBoundingClientRect();
  const { position, cursor, overflowY, opacity } = style;
  if (restless.has(element)) state |= ANIMATED;
  if (style.visibility !== 'visible') state |= GONE;
  if (!display.startsWith('inline') && display !== 'contents') state |= BLOCK;
  // A style sheet may leave a popup a little transparent for good; a script does so only while it fades.
  if (Number(opacity) < (/** @type {HTMLElement} */ (element).style?.opacity ? 1 : NEARLY_OPAQUE)) state |= opacity === '0' ? FADED : TRANSLUCENT;
  if (style.textDecorationLine.includes('line-through')) state |= STRUCK;
  if (position === 'fixed' || (position === 'absolute' && !(state & HELD))) state &= ~(CLIPPED | HELD);
  if (position === 'fixed' || position === 'absolute') state |= isOffPage(box, position) ? FLOATING | FADED : FLOATING;
  if (position === 'absolute' && /^rect\([01]px,? [01]px/.test(style.clip)) state |= FADED;
  if (overflowY !== 'visible' && display !== 'inline' && element !== document.body && element.parentNode !== document) {
    if (display !== 'contents' && (box.height <= SLIT || box.width <= SLIT)) state |= CLIPPED;
    if (overflowY !== 'hidden' && element.scrollHeight > element.clientHeight + SLIT) state |= SCROLLS;
  }
  if (state & CLIPPED && (position !== 'static' || style.transform !== 'none')) state |= HELD;
  const points = cursor === 'pointer' || cursor === 'not-allowed';
  if ((points && !(outer & POINTING)) || element.hasAttribute('onclick')) state |= POINTER;
  if (cursor === 'not-allowed') state |= DISABLED;
  state = points ? state | POINTING : state & ~POINTING;
  return { state: state & (FADED | CLIPPED) ? state | VEILED : state, box };
}

/** @param {DOMRect} box @param {string} position */
function isOffPage(box, position) {
  if (!box.width || !box.height) return false;
  if (position === 'fixed') return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight;
  return box.right + scrollX <= 0 || box.bottom + scrollY <= 0;
}

/** @param {Element} element */
function fieldState(element) {
  if (!element.hasAttributes() && !FIELDS.has(element.localName)) return 0;
  const isField = FIELDS.has(element.localName);
  const disabled = element.getAttribute('aria-disabled') === 'true' || element.matches(':disabled');
  const editable = (isField || element.hasAttribute('contenteditable')) && element.matches(':read-write');
  const checked = isField && /** @type {HTMLInputElement} */ (element).checked;
  return (disabled ? DISABLED : 0) | (editable ? EDITABLE : 0) | (checked ? CHECKED : 0);
}

/** What a native field shows. A password stays in the page. @param {Element} element */
function shownValue(element) {
  if (element instanceof HTMLSelectElement) return element.selectedOptions[0]?.label ?? '';
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (!(element instanceof HTMLInputElement)) return '';
  // Over WebDriver we see a mask's own getter, which gives something else than what is shown.
  const value = Reflect.get(HTMLInputElement.prototype, 'value', element);
  return element.type === 'password' ? '•'.repeat(value.length) : value;
}

/** @param {Element} element @returns {[string, string][]} */
function attributesOf(element) {
  /** @type {[string, string][]} */
  const kept = [];
  for (const name of element.getAttributeNames()) {
    if (!ATTRIBUTES.test(name)) continue;
    let value = element.getAttribute(name) ?? '';
    if (name.startsWith('data-') && value.length > LONGEST_DATA_ATTRIBUTE) continue;
    if (name === 'aria-labelledby') value = textOfReferences(element, value);
    kept.push([name, value.slice(0, LONGEST_ATTRIBUTE).toWellFormed()]);
  }
  if (element instanceof HTMLProgressElement && element.position >= 0) kept.push(['value', String(element.value)]);
  for (const [name, selector] of pinned) if (element.matches(selector)) kept.push(['pin', name]);
  return kept;
}

/** @param {Element} element @param {string} references */
function textOfReferences(element, references) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const named = references.split(' ').map((id) => root.getElementById(id));
  return named.map((each) => (each && each !== element ? each.textContent : '')).join(' ');
}
