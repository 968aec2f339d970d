// Lets real input reach the element that it was meant for, and nothing else. With no batch armed, as in a frame that
// lies over the target, all input is swallowed.

/** @typedef {'click' | 'key' | 'insert'} Gesture */
/** @typedef {{gesture: Gesture, element: Element, around: Element | null, words: [Element, string][]}} Step */
/** @typedef {{kind: 'gone' | 'changed' | 'covered' | 'lost', by?: number}} Miss */

/** @type {{steps: Step[], begun: number, keyIsDown: boolean, miss: Miss | null} | null} */
let batch = null;

const HOVER = ['pointerover', 'pointerenter', 'pointermove', 'mouseover', 'mouseenter', 'mousemove'];
const PRESS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'dblclick'];
const TYPING = ['keydown', 'keypress', 'keyup', 'beforeinput'];
const MODIFIERS = ['Control', 'Meta'];

/** Must run before the page's scripts, whose listeners would otherwise come first. */
function installGuard() {
  for (const type of [...HOVER, ...PRESS, ...TYPING]) addEventListener(type, guard, true);
}

/** Lists reuse their nodes, so an element is the same only while it says the same. @param {Element} element */
function wordsOf(element) {
  return `${element.getAttribute('aria-label')} ${element.textContent}`;
}

/** @param {Event} event */
function guard(event) {
  if (!event.isTrusted || admits(event)) return;
  event.stopImmediatePropagation();
  // Cancelling a pointer event would suppress the mouse event, and that is the one whose default moves the focus.
  if (!event.type.startsWith('pointer')) event.preventDefault();
}

/** @param {Event} event */
function admits(event) {
  if (!batch || batch.miss) return false;
  const { type } = event;
  // Over WebDriver, the modifier of a chord is a key of its own.
  if (event instanceof KeyboardEvent && MODIFIERS.includes(event.key)) return true;
  const target = /** @type {Element} */ (event.composedPath()[0]);
  if (HOVER.includes(type)) {
    const next = batch.steps[batch.begun];
    return next !== undefined && (isAimedAt(target, next.element) || (type.endsWith('enter') && isWithin(next.element, target)));
  }
  /** @type {Gesture | null} */
  const begins = type === 'pointerdown' ? 'click' : type === 'keydown' ? 'key' : type === 'beforeinput' && !batch.keyIsDown ? 'insert' : null;
  const step = batch.steps[begins ? batch.begun : batch.begun - 1];
  if (type === 'keydown' || type === 'keyup') batch.keyIsDown = type === 'keydown';
  if (!step || (begins && begins !== step.gesture)) batch.miss = { kind: 'lost' };
  else if (type === 'keyup') return isAimedAt(target, step.element); // The key may have moved the focus.
  else batch.miss = missOf(begins ? { ...step, around: null } : step, target);
  if (begins && !batch.miss) batch.begun++;
  return !batch.miss;
}

/** @param {Step} step @param {Element} target @returns {Miss | null} */
function missOf({ element, around, words }, target) {
  if (!element.isConnected) return { kind: 'gone' };
  if (words.some(([each, expected]) => wordsOf(each) !== expected)) return { kind: 'changed' };
  // A press may bring another part of the same control under the pointer.
  return isAimedAt(target, element) || (around && isWithin(target, around)) ? null : { kind: 'covered', by: idOf(target) };
}

/** A label hands its click on to its control. @param {Element} target @param {Element} element */
function isAimedAt(target, element) {
  if (isWithin(target, element)) return true;
  if (element.closest('label')?.control === target || target.closest?.('label')?.control === element) return true;
  return element.querySelector('label')?.control === target;
}
