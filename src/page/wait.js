// Waits on events. A limit only bounds a wait.

/** @typedef {'input' | 'recent' | 'all'} Whose Whose work counts; see `clock.js`. */

/** Animations and fields' values report nothing, so a sleeper looks up this often, in milliseconds. */
const GLANCE = 50;
/** How many turns of the task queue in a row must change nothing. */
const QUIET_TURNS = 2;

const turns = new MessageChannel();
/** @type {(() => void)[]} */
const waitingForTurn = [];
turns.port1.onmessage = () => waitingForTurn.shift()?.();

/** Lets the tasks that are queued now run first. @returns {Promise<void>} */
function nextTurn() {
  turns.port2.postMessage(null);
  return new Promise((resume) => waitingForTurn.push(resume));
}

/** Sleeps until anything happens. @param {number} until @returns {Promise<void>} */
function sleep(until) {
  return new Promise((resume) => {
    const wake = () => {
      clearTimeout(timer);
      sleepers.delete(wake);
      resume();
    };
    const timer = setTimeout(wake, Math.min(GLANCE, until - performance.now()));
    sleepers.add(wake);
  });
}

/** Asks `clock.js`, in the page's own world. `performance` is an event target that `document.open` leaves alone. @param {string} request */
function askClock(request) {
  let answer = 0;
  const listener = (/** @type {Event} */ event) => (answer = Number(/** @type {CustomEvent} */ (event).detail));
  performance.addEventListener('actiondex-answer', listener, { once: true });
  performance.dispatchEvent(new CustomEvent('actiondex-ask', { detail: request }));
  return answer;
}

/**
 * Waits until the task queue has drained and the work that counts is done. Returns whether that happened in time.
 * @param {{whose: Whose, hurry: boolean, limit: number}} request
 */
async function settle({ whose, hurry, limit }) {
  const until = performance.now() + limit;
  for (let quiet = 0; quiet < QUIET_TURNS; ) {
    const before = changeCount;
    await nextTurn();
    // The page hears of an animation's end with the next frame, and may only then remove what faded out.
    if (hurry && finishAnimations()) await new Promise(requestAnimationFrame);
    const pending = askClock(whose);
    quiet = pending || changeCount !== before ? 0 : quiet + 1;
    if (!quiet && performance.now() >= until) return false;
    if (pending && !(hurry && askClock('hurry'))) await sleep(until);
  }
  return true;
}

/** Returns whether any of them was a keyframe animation. */
function finishAnimations() {
  const running = runningAnimations(true).filter((animation) => animation.playbackRate);
  running.flatMap(targetOf).forEach(touch);
  running.forEach((animation) => animation.finish());
  return running.some((animation) => animation instanceof CSSAnimation);
}

/** Waits until there is something new to collect. @param {number} limit */
async function change(limit) {
  const until = performance.now() + limit;
  if (animated.length) await sleep(until);
  while (!noteUnreported() && performance.now() < until) await sleep(until);
}

/** Waits for `load`; a parsed page may hold it back for no longer than the limit. @param {number} limit */
async function loaded(limit) {
  document.addEventListener('readystatechange', wakeSleepers);
  while (document.readyState === 'loading') await sleep(Infinity);
  const until = performance.now() + limit;
  while (document.readyState !== 'complete' && performance.now() < until) await sleep(until);
  await nextTurn();
}

/** Scrolls an element into view, and lets the page see that. @param {number} target */
async function reveal(target) {
  const element = elementOf(target);
  const before = element?.getBoundingClientRect().y;
  element?.scrollIntoView({ block: 'start', behavior: 'instant' });
  const hasMoved = before !== element?.getBoundingClientRect().y;
  // Scroll events and intersection observers are served with the next frame.
  await new Promise(requestAnimationFrame);
  await nextTurn();
  return hasMoved;
}
