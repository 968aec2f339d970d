// Runs in the page's own world. It counts the timers and requests that are under way, so that a wait can end as soon as
// they do, and on request runs a timer early. Only a one-shot timer that our own input started is ever run early.
{
  /**
   * `depth` is how many timers lie between our input and this work, plus one; 0 if the page started it by itself.
   * @typedef {{kind: 'timer' | 'interval' | 'frame' | 'request', key: string, depth: number, began: number, delay: number, callback?: Function, runNow?: () => void}} Work
   */

  /** A timer longer than this, in milliseconds, is a time-out or a schedule, not part of a reaction. */
  const LONGEST_DELAY = 1000;
  /** A timer longer than this brings no more results. */
  const LONGEST_SCHEDULE = 15000;
  /** A longer chain of timers is an animation or a poll. */
  const MOST_DEPTH = 4;
  /** Work that has come round this often with no input of ours is background. */
  const MOST_ROUNDS = 2;
  const INPUT = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'keydown', 'keypress', 'keyup', 'input', 'change'];
  /** What the browser fires for an input once that has been dispatched, and within how many milliseconds. */
  const SEQUELS = ['submit', 'focus', 'focusin', 'blur', 'focusout'];
  const LONGEST_SEQUEL = 100;

  const { setTimeout, setInterval, clearTimeout, requestAnimationFrame, cancelAnimationFrame, fetch, queueMicrotask, CustomEvent } = window;
  const channel = performance;
  const now = performance.now.bind(performance);
  /** @type {Map<unknown, Work>} */
  const pending = new Map();
  /** @type {Map<string, number>} */
  const rounds = new Map();
  /** @type {Set<unknown>} */
  const intervals = new Set();
  /** @type {Event | null} */
  let input = null;
  let inputTime = Infinity;
  /** @type {Work | null} */
  let running = null;
  let failure = 0;
  let lastResponse = -Infinity;
  /** The milliseconds by which timers were run early. A debounce may read the clock to see whether its time is up. */
  let skipped = 0;
  const today = Date.now;
  Date.now = () => today() + skipped;
  /** Once the search has left the page, a timer that follows another is a poll. @type {'filling' | 'sending' | 'sent'} */
  let stage = 'filling';

  /** @param {string} name @param {number} [detail] */
  const tell = (name, detail) => channel.dispatchEvent(new CustomEvent(`actiondex-${name}`, { detail }));

  /** @param {Event} event */
  const noteInput = (event) => {
    if (input?.eventPhase || running || !(event.isTrusted || event.type === 'change')) return;
    input = event;
    inputTime = now();
  };
  /** @param {Event} event */
  const noteSequel = (event) => {
    if (!input?.eventPhase && !running && input && now() - inputTime < LONGEST_SEQUEL) input = event;
  };
  const listen = () => {
    for (const type of INPUT) addEventListener(type, noteInput, true);
    for (const type of SEQUELS) addEventListener(type, noteSequel, true);
  };

  /** @param {Work['kind']} kind @param {string | number} name @param {number} delay @param {Function} [callback] @returns {Work} */
  const begin = (kind, name, delay, callback) => {
    const depth = input?.eventPhase ? 1 : running?.depth && running.depth < MOST_DEPTH ? running.depth + 1 : 0;
    return { kind, key: `${kind} ${name}`, depth, began: now(), delay, callback };
  };

  /** @param {unknown} token */
  const end = (token, isRound = true) => {
    const work = pending.get(token);
    if (!work) return;
    pending.delete(token);
    if (isRound && !work.depth) rounds.set(work.key, (rounds.get(work.key) ?? 0) + 1);
    tell('done');
  };

  /** Runs a callback so that what it starts, also in the microtasks it queues, descends from it. @param {unknown} token @param {Work} work @param {unknown[]} values */
  const run = (token, work, values) => {
    running = work;
    try {
      work.callback?.apply(window, values);
    } finally {
      end(token);
      queueMicrotask(() => queueMicrotask(() => (running = null)));
    }
  };

  /** @param {TimerHandler} callback @param {number} [delay] @param {...unknown} values */
  window.setTimeout = (callback, delay, ...values) => {
    if (typeof callback !== 'function') return setTimeout(callback, delay);
    const work = begin('timer', Number(delay) || 0, Number(delay) || 0, callback);
    const fire = () => run(id, work, values);
    const id = setTimeout(fire, delay);
    // A timer that sets itself again is a poll, or a debounce that reads the clock.
    if (work.depth && (stage !== 'sent' || work.depth === 1) && callback !== running?.callback) {
      work.runNow = () => {
        clearTimeout(id);
        skipped += Math.max(0, Math.ceil(work.began + work.delay - now()));
        fire();
      };
    }
    pending.set(id, work);
    return id;
  };

  /** Only the first tick is waited for: some debounces are intervals. @param {TimerHandler} callback @param {number} [delay] @param {...unknown} values */
  window.setInterval = (callback, delay, ...values) => {
    if (typeof callback !== 'function') return setInterval(callback, delay);
    const work = begin('interval', Number(delay) || 0, Number(delay) || 0, callback);
    const id = setInterval(() => run(id, pending.has(id) ? work : { ...work, depth: 0 }, values), delay);
    if (work.delay <= LONGEST_SCHEDULE) intervals.add(id);
    pending.set(id, work);
    return id;
  };

  window.clearTimeout = window.clearInterval = (id) => {
    clearTimeout(id);
    intervals.delete(id);
    end(id, false);
  };

  window.requestAnimationFrame = (callback) => {
    const work = begin('frame', '', 0, callback);
    if (!work.depth) return requestAnimationFrame(callback);
    const id = requestAnimationFrame((time) => run(-id, work, [time]));
    pending.set(-id, work);
    return id;
  };

  window.cancelAnimationFrame = (id) => {
    cancelAnimationFrame(id);
    end(-id, false);
  };

  /** Returns the function that ends it. @param {unknown} address */
  const beginRequest = (address) => {
    const url = URL.parse(String(address), location.href);
    const work = begin('request', `${url?.origin}${url?.pathname}`, 0);
    pending.set(work, work);
    if (stage === 'sending') stage = 'sent';
    return (/** @type {number} */ status) => {
      if (status >= 400 && url?.origin === location.origin && work.began >= (input ? inputTime : 0)) failure = status;
      if (!isBackground(work)) lastResponse = now();
      end(work);
    };
  };

  /** The page's own readings of a body, which may end after ours. @type {WeakMap<Response, Promise<unknown>[]>} */
  const readings = new WeakMap();
  for (const name of /** @type {const} */ (['arrayBuffer', 'blob', 'bytes', 'formData', 'json', 'text', 'clone'])) {
    const read = Response.prototype[name];
    if (!read) continue;
    /** @this {Response} */
    const watched = function () {
      const [result, all] = [Reflect.apply(read, this, []), readings.get(this)];
      if (all && name === 'clone') readings.set(result, all);
      else all?.push(result);
      return result;
    };
    Reflect.set(Response.prototype, name, watched);
  }

  // A body may be read by way of a blob, which is in another process.
  const readBlob = Blob.prototype.text;
  Blob.prototype.text = function () {
    const work = begin('request', 'blob', 0);
    pending.set(work, work);
    return readBlob.call(this).finally(() => end(work, false));
  };

  window.fetch = (resource, options) => {
    const done = beginRequest(resource instanceof Request ? resource.url : resource);
    return fetch(resource, options).then(
      (response) => {
        // The headers are not the end: a body may stream in for long after them.
        const finish = () => Promise.allSettled(readings.get(response) ?? []).then(() => done(response.status));
        readings.set(response, []);
        Promise.resolve(response.clone().body?.pipeTo(new WritableStream())).then(finish, finish);
        return response;
      },
      (error) => {
        done(0);
        throw error;
      },
    );
  };

  /** @type {WeakMap<XMLHttpRequest, unknown>} */
  const addresses = new WeakMap();
  const { open, send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (/** @type {unknown[]} */ ...values) {
    addresses.set(this, values[1]);
    Reflect.apply(open, this, values);
  };
  XMLHttpRequest.prototype.send = function (/** @type {XMLHttpRequestBodyInit | Document | null | undefined} */ body) {
    const done = beginRequest(addresses.get(this));
    this.addEventListener('loadend', () => done(this.status), { once: true });
    send.call(this, body);
  };

  // No observer reports a new shadow root.
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (/** @type {ShadowRootInit} */ options) {
    const root = attachShadow.call(this, options);
    if (this.isConnected) this.dispatchEvent(new CustomEvent('actiondex-shadow', { composed: true }));
    return root;
  };

  // Results may come as a stream of events, which the page closes after the last.
  window.EventSource = class extends EventSource {
    #done;
    /** @param {string | URL} url @param {EventSourceInit} [options] */
    constructor(url, options) {
      super(url, options);
      this.#done = beginRequest(url);
      this.addEventListener('error', () => this.#done(0));
    }

    close() {
      this.#done(0);
      super.close();
    }
  };

  const openDocument = Document.prototype.open;
  Document.prototype.open = function (/** @type {unknown[]} */ ...values) {
    const opened = Reflect.apply(openDocument, this, values);
    tell('open');
    listen();
    return opened;
  };

  /** @param {Work} work */
  const isBackground = (work) => !work.depth && (rounds.get(work.key) ?? 0) >= MOST_ROUNDS;
  /** @param {(work: Work) => boolean} counts */
  const count = (counts) => [...pending.values()].filter((work) => work.delay <= LONGEST_DELAY && !isBackground(work) && counts(work));

  const turns = new MessageChannel();
  const isOurs = (/** @type {Work} */ work) => work.began >= inputTime && (work.depth > 0 || work.kind === 'request');
  /** While a request is out, a timer may be its time-out; and timers keep their order. */
  const nextToHurry = () => {
    const ours = count((work) => work.depth > 0 || isOurs(work));
    const [first] = ours.filter((work) => work.runNow).sort((a, b) => a.began + a.delay - (b.began + b.delay));
    return ours.some((work) => work.kind === 'request' || work.kind === 'frame') ? undefined : first;
  };
  turns.port1.onmessage = () => nextToHurry()?.runNow?.();

  /** @type {Record<string, () => number>} */
  const answers = {
    input: () => count((work) => work.kind !== 'interval' && (isOurs(work) || (work.depth > 0 && work.kind !== 'request'))).length,
    recent: () => count((work) => work.began >= inputTime || !input).length,
    all: () => intervals.size + [...pending.values()].filter((work) => work.delay <= LONGEST_SCHEDULE).length,
    hurry: () => (nextToHurry() ? (turns.port2.postMessage(null), 1) : 0),
    failure: () => failure,
    sinceResponse: () => now() - lastResponse,
    // What is awaited has just moved, so whatever came round before may bring more.
    progress: () => (rounds.clear(), 0),
    // From here on, only this input's requests can fail a search.
    submit: () => ((stage = 'sending'), (failure = 0)),
    unsent: () => ((stage = 'filling'), 0),
  };
  channel.addEventListener('actiondex-ask', (event) => tell('answer', answers[/** @type {CustomEvent} */ (event).detail]()));
  listen();
}
