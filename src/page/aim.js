// Arms the guard for a batch: finds where each click must land, and refuses what is no longer as it was seen.

/** @typedef {{gesture: Gesture, target: number, around: number | null, witness: number | null}} Aim */
/** @typedef {{x: number, y: number}} Point */

/** Where in a box to try, as shares of its width and height. */
const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8]];

/**
 * Arms as many of the steps as can be sent without scrolling between them.
 * @param {Aim[]} aims
 * @returns {{points: (Point | null)[], miss: Miss | null}}
 */
function arm(aims) {
  noteMutations(observer.takeRecords());
  /** @type {Step[]} */
  const steps = [];
  const points = [];
  let miss = null;
  for (const aim of aims) {
    const found = prepare(aim, steps.length === 0);
    if ('kind' in found) {
      miss = found;
      break;
    }
    steps.push(found.step);
    points.push(found.point);
  }
  batch = { steps, begun: 0, keyIsDown: false, miss: null };
  return { points, miss };
}

/** @param {Aim} aim @param {boolean} isFirst @returns {Miss | {step: Step, point: Point | null}} */
function prepare({ gesture, target, around, witness }, isFirst) {
  const element = elementOf(target);
  const other = witness === null ? element : elementOf(witness);
  if (!element || !other) return { kind: 'gone' };
  if (gesture !== 'click') return { step: { gesture, element, around: null, words: [] }, point: null };
  for (const node of rewritten) if (isWithin(node, element) || isWithin(node, other)) return { kind: 'changed' };

  const find = () => spotOn(element, element) ?? (around === null ? null : spotOn(element, elementOf(around) ?? element));
  let spot = find();
  if (!spot && isFirst) {
    element.scrollIntoView({ block: 'center', inline: 'nearest', behavior: 'instant' });
    spot = find();
  }
  if (!spot) {
    const [centre] = spotsOf(element);
    const cover = centre && elementAtPoint(centre);
    return cover ? { kind: 'covered', by: idOf(cover) } : { kind: 'gone' };
  }
  /** @type {[Element, string][]} */
  const words = [element, other].map((each) => [each, wordsOf(each)]);
  return { step: { gesture, element: spot.element, around: around === null ? null : elementOf(around), words }, point: spot.point };
}

/** @param {Element} element @returns {Point[]} */
function spotsOf(element) {
  const boxes = [...element.getClientRects()].filter((box) => box.width && box.height);
  return boxes.flatMap((box) => SPOTS.map(([x, y]) => ({ x: box.x + box.width * x, y: box.y + box.height * y })));
}

/** A point on one element at which a click reaches another. @param {Element} drawn @param {Element} element */
function spotOn(drawn, element) {
  const host = /** @type {ShadowRoot} */ (element.getRootNode()).host;
  const point = spotsOf(drawn).find((spot) => {
    const hit = elementAtPoint(spot);
    // Text in a slot is reported as the host of that slot.
    return hit !== null && (hit === host || isAimedAt(hit, element));
  });
  return point ? { point, element } : null;
}

/** @param {Point} point */
function elementAtPoint({ x, y }) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit; ) hit = inner;
  return hit;
}

/** Ends the batch, and says how much of it arrived. @returns {{begun: number, miss: Miss | null}} */
function disarm() {
  const { steps = [], begun = 0, miss = null } = batch ?? {};
  batch = null;
  return { begun, miss: miss ?? (begun < steps.length ? { kind: 'lost' } : null) };
}

/**
 * Takes points within a frame to this document, unless something lies over the frame there.
 * @param {{frame: number, points: (Point | null)[]}} request
 * @returns {{points: (Point | null)[], miss: Miss | null}}
 */
function throughFrame({ frame, points }) {
  const element = elementOf(frame);
  if (!element) return { points: [], miss: { kind: 'gone' } };
  const { paddingLeft, paddingTop } = getComputedStyle(element);
  const lift = (/** @type {Point} */ { x, y }) => {
    const box = element.getBoundingClientRect();
    return { x: x + box.x + element.clientLeft + parseFloat(paddingLeft), y: y + box.y + element.clientTop + parseFloat(paddingTop) };
  };
  const first = points.find((point) => point !== null);
  if (first && !elementAtPoint(lift(first))) scrollBy({ top: lift(first).y - innerHeight / 2, behavior: 'instant' });
  const lifted = points.map((point) => point && lift(point));
  const blocked = lifted.findIndex((point) => point && elementAtPoint(point) !== element);
  if (blocked < 0) return { points: lifted, miss: null };
  const cover = elementAtPoint(/** @type {Point} */ (lifted[blocked]));
  return { points: lifted.slice(0, blocked), miss: cover ? { kind: 'covered', by: idOf(cover) } : { kind: 'gone' } };
}

/**
 * Sets a native select or date field. Their pickers are drawn by the browser, where no input of ours arrives.
 * @param {{target: number, value: string}} request
 * @returns {Miss | null}
 */
function assign({ target, value }) {
  const element = elementOf(target);
  if (element instanceof HTMLSelectElement) {
    const option = element.options[Number(value)];
    if (!option || option.disabled) return { kind: 'changed' };
    option.selected = true;
  } else if (element instanceof HTMLInputElement) {
    // Over WebDriver we see a framework's own setter, and it takes no notice of a change that went through that.
    Reflect.set(HTMLInputElement.prototype, 'value', value, element);
  } else return { kind: 'gone' };
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
  return null;
}
