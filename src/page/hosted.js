// What WebDriver needs besides: a way in, a name for each document, and what CDP tells by events or does as input.

/** @typedef {{document: string | null, number: number, calls: string | null, element: number | null}} Question */

/** For how many milliseconds a page counts as busy with what it may have begun before `clock.js` was there. */
const LONGEST_UNSEEN_WORK = 4000;
/** Firefox hands a response's body on through other threads, in steps that we cannot all count. They get this many milliseconds. */
const LONGEST_HANDING_ON = 150;
/** Nothing tells of a navigation that brings no page, so one counts as under way for this many milliseconds. */
const LONGEST_LEAVE = 20000;

/** @param {boolean} isLate whether the page's own scripts have run already */
function host(isLate) {
  /** A frame's first, empty document hands its window on to the next. @type {WeakMap<Document, string>} */
  const names = new WeakMap();
  let last = { number: 0, answer: Promise.resolve('') };
  let leavingUntil = 0;
  const noteLeaving = () => (leavingUntil = performance.now() + LONGEST_LEAVE);

  /** An answer is lost when a dialog opens or the driver tires of waiting, and a look cannot be made twice. @param {Question} question */
  const answer = ({ number, calls, element }) => {
    if (calls === null) return element === null ? null : elementOf(element);
    if (number !== last.number) last = { number, answer: actiondex(calls) };
    return last.answer;
  };

  /** @param {Question} question */
  const reply = async (question) => {
    if (!names.has(document)) {
      names.set(document, crypto.getRandomValues(new Uint32Array(2)).join('-'));
      leavingUntil = 0;
    }
    const name = names.get(document);
    // `document.open` drops every listener.
    installGuard();
    addEventListener('beforeunload', noteLeaving, true);
    let outcome;
    try {
      outcome = { answer: question.document === name ? await answer(question) : null };
    } catch (error) {
      outcome = { thrown: String(error) };
    }
    const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
    const about = { address: document.documentURI, origin: location.origin, status: navigation?.responseStatus ?? 0 };
    return { ...outcome, ...about, document: name, isLeaving: performance.now() < leavingUntil };
  };

  Object.assign(methods, { arm: armAlone, settle: settleFully, insert, scroll: () => ({ x: scrollX, y: scrollY, length: document.documentElement.scrollHeight }) });
  if (isLate && (document.scripts.length || document.body?.onload)) allowForUnseenWork();
  Object.defineProperty(window, Symbol.for('actiondex'), { value: reply });
}

/** As `arm`. What a click's hit test is, the focus is for a key. @param {Aim[]} aims */
function armAlone(aims) {
  const armed = arm(aims);
  const [step] = batch?.steps ?? [];
  const miss = step && step.gesture !== 'click' && missOf(step, focusedElement() ?? document.documentElement);
  if (!miss) return armed;
  disarm();
  return { points: [], miss };
}

/** @type {typeof settle} */
async function settleFully(request) {
  const hasRested = await settle(request);
  const until = performance.now() + LONGEST_HANDING_ON - askClock('sinceResponse');
  if (!hasRested || request.whose === 'input' || until <= performance.now()) return hasRested;
  while (performance.now() < until) await sleep(until);
  return settleFully({ ...request, limit: 0 });
}

/** WebDriver can only press keys, and takes some characters for keys such as Enter. @param {string} text */
function insert(text) {
  const step = batch?.steps[batch.begun];
  const focused = focusedElement();
  if (!batch || !step || !focused || (batch.miss = missOf(step, focused))) return;
  batch.begun++;
  const announcement = new InputEvent('beforeinput', { inputType: 'insertText', data: text, bubbles: true, cancelable: true, composed: true });
  if (focused.dispatchEvent(announcement)) document.execCommand('insertText', false, text);
}

/** Timers and requests from before we came cannot be counted, so they are given time; those that failed are on record. */
function allowForUnseenWork() {
  const came = performance.now();
  let hasActed = false;
  const failure = () => {
    const requests = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType('resource'));
    const unseen = requests.filter((each) => /^(fetch|xml)/.test(each.initiatorType) && each.startTime < came && each.name.startsWith(`${location.origin}/`));
    return unseen.findLast((each) => each.responseStatus >= 400)?.responseStatus ?? 0;
  };
  methods.disarm = () => {
    hasActed ||= Boolean(batch?.begun);
    return disarm();
  };
  methods.look = (request) => {
    const seen = look(request);
    return { ...seen, failedRequest: seen.failedRequest || (hasActed ? 0 : failure()) };
  };
  methods.settle = async (request) => {
    const due = request.whose === 'input' ? 0 : came + LONGEST_UNSEEN_WORK;
    const until = Math.min(due, performance.now() + request.limit);
    while (performance.now() < until) await sleep(until);
    return until === due && settleFully(request);
  };
}
