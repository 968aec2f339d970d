// The one entry that Rust calls, and what must happen at document start.

const CURRENCY_METADATA = '[itemprop=priceCurrency], meta[property$=":currency"], meta[name=currency]';

/**
 * Reports what changed. `base` keeps this document's ids apart from other documents'.
 * @param {{base: number, locators: string[], whole: boolean, pins: Record<string, string>}} request
 */
function look({ base, locators, whole, pins }) {
  pinned = Object.entries(pins);
  const located = locators.map(elementAt);
  if (lastId < base) {
    lastId = base;
    narrowTo(located.filter((element) => element !== null));
  }
  const widens = whole && region !== null;
  if (widens) region = null;
  const isFirst = !document.documentElement || !reported.has(document.documentElement);
  observeRoot(document);
  listenForRestyling();
  const records = noteUnreported() || isFirst || widens ? collect(widens) : null;
  const focused = document.hasFocus() ? focusedElement() : null;
  const metadata = !region ? document.querySelector(CURRENCY_METADATA) : null;
  return {
    records,
    located: located.map((element) => element && idOf(element)),
    focus: focused && idOf(focused),
    url: location.href,
    title: document.title.toWellFormed(),
    language: document.documentElement?.lang ?? '',
    rightToLeft: document.dir === 'rtl' || document.body?.dir === 'rtl',
    currency: metadata && (metadata.getAttribute('content') ?? metadata.textContent),
    failedRequest: askClock('failure'),
  };
}

/** @param {number[]} targets */
function selectors(targets) {
  return targets.map(elementOf).map((element) => element && selectorOf(element));
}

function forget() {
  // A sandboxed document has no storage, and throws at any attempt to reach it.
  if (origin !== 'null') sessionStorage.clear();
}

/** @type {Record<string, (argument: any) => unknown>} */
const methods = { look, arm, disarm, throughFrame, assign, settle, change, loaded, reveal, selectors, isSelector, outline, describeLocale, forget, askClock };

/** Runs calls in order, in one message. JSON text is several times faster to ship than an object. @param {string} calls */
async function actiondex(calls) {
  const results = [];
  for (const { method, argument } of JSON.parse(calls)) results.push((await methods[method](argument)) ?? null);
  return JSON.stringify(results);
}

installGuard();
performance.addEventListener('actiondex-done', wakeSleepers);
// `document.open` drops every listener. `clock.js` reports it at once; the observer also sees an implied one.
performance.addEventListener('actiondex-open', installGuard);
new MutationObserver(installGuard).observe(document, { childList: true });
