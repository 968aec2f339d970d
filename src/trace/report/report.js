// Draws a report from its JSON. Whatever came from a site is only ever appended as a text node.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Rect
 * @typedef {{number: number, selector: string, confidence: number, tier: string, text: number, position: number,
 *   interactability: number, control: string, reach: string, evidence: {source: string, phrase: string},
 *   defined_at?: string, chosen: boolean, margin?: number, verdict: string, rect: Rect}} Candidate
 * @typedef {{text: string, rect: Rect, rejected: string | null}} Row
 * @typedef {{rect: Rect, text: string | null, boxed: boolean, struck: boolean}} Shape
 * @typedef {{number: number, kind: string, name: string, selector: string, rect: Rect}} Control
 * @typedef {{steps: string[], ms: number, url: string, masked: boolean, screenshot: {area: Rect, jpeg: string} | null,
 *   shapes: Shape[], labels: Record<string, Candidate[]>, controls: Control[], rows: Row[]}} Page
 * @typedef {{page: number, step?: string, label?: string, number?: number, row?: number}} Choice
 */

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @type {{summary: Record<string, string> & {elapsed_ms: number}, sha256: Record<string, string | null>,
 *   params: Record<string, unknown>, labels: Record<string, string>, warnings: string[], offers: string[],
 *   steps: {id: string, confidence: number, tier: string, value: string}[], slowMs: number, first: number, pages: Page[],
 *   spans: {step: string, from: number, to: number}[], events: {ms: number, step: string, note: string}[]}}
 */
const data = JSON.parse(part('data').textContent ?? '');
const { summary } = data;
const isRefusal = !['', 'ok', 'no_results'].includes(summary.status);
/** In the site's pixels. */
const [SHORTEST_SHEET, SHEET_MARGIN, LARGEST_TYPE, TALLEST_LINE] = [240, 24, 15, 30];

/** @param {string} tag @param {string} className @param {(Node | string | false | null | undefined)[]} children */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} className @param {boolean} isCurrent @param {Choice} choice @param {Parameters<typeof make>[2][]} children */
function button(className, isCurrent, choice, ...children) {
  const element = make('button', className, ...children);
  element.ariaCurrent = String(isCurrent);
  element.dataset.choice = JSON.stringify([className, choice]);
  element.addEventListener('click', () => {
    show(choice);
    // It has been drawn anew, and the keyboard must not lose its place.
    const again = [...document.querySelectorAll('button')].find((each) => each.dataset.choice === element.dataset.choice);
    again?.focus({ preventScroll: true });
  });
  return element;
}

/** @param {{confidence: number, tier: string}} scored */
const tierBadge = ({ confidence, tier }) => make('span', `badge ${tier}`, `${confidence.toFixed(2)} ${tier}`);
/** @param {Candidate[] | undefined} candidates */
const isSure = (candidates) => candidates?.some(({ chosen, tier }) => chosen && tier === 'high');
/** @param {string} word */
const quoted = (word) => (/^[\w.=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
/** @param {number} length */
const scaled = (length) => `calc(${length} * var(--px))`;
/** @param {string[][]} rows */
const table = (rows) => make('table', '', ...rows.map((cells) => make('tr', '', ...cells.map((cell) => make('td', '', cell)))));

/** @param {HTMLElement} element @param {Rect} rect */
function placed(element, { x, y, width, height }) {
  Object.assign(element.style, { left: scaled(x), top: scaled(y), width: scaled(width), height: scaled(height) });
  return element;
}

function showSummary() {
  const asked = Object.entries(data.params).map(([name, value]) => `${name}=${value}`);
  const facts = [summary.id, new Date(summary.time).toLocaleString(), summary.id && `${summary.elapsed_ms} ms`, asked.join(' ')];
  const title = summary.flow ? `${summary.flow} on ${summary.site}` : summary.site;
  document.title = `${summary.status} ${title}`;
  part('summary').append(
    make('h1', '', summary.status && make('span', `badge ${summary.status}`, summary.status), title),
    make('p', 'faint', facts.filter(Boolean).join(' · ')),
    make('p', '', isRefusal && make('strong', '', `${summary.reason} at ${summary.step}: `), summary.message),
    ...data.warnings.map((warning) => make('p', '', make('span', 'badge fallback', 'warning'), ` ${warning}`)),
  );
  if (!summary.id) return;
  const digests = Object.entries(data.sha256).map(([name, digest]) => [name, digest ?? 'none']);
  part('notes').append(
    make('details', '', make('summary', '', `Events (${data.events.length})`), table(data.events.map(({ ms, step, note }) => [`${ms} ms`, step, note]))),
    make('details', '', make('summary', '', 'SHA-256'), table(digests)),
  );
}

/** @param {Choice} choice */
function showTimeline(choice) {
  const whole = Math.max(summary.elapsed_ms, 1);
  // A form's last step is begun first, so a step stands where it ended. One that needed no action comes last.
  const ended = [...new Set(data.spans.map(({ step }) => step).reverse())].reverse();
  const lines = [...new Set([...ended, ...data.steps.map(({ id }) => id)])].map((step) => {
    const spans = data.spans.filter((span) => span.step === step);
    const spent = spans.reduce((sum, { from, to }) => sum + to - from, 0);
    const report = data.steps.find(({ id }) => id === step);
    const hasStopped = isRefusal && step === summary.step;
    const bars = spans.map(({ from, to }) => {
      const bar = make('span', '');
      Object.assign(bar.style, { left: `${(100 * from) / whole}%`, width: `${(100 * (to - from)) / whole}%` });
      return bar;
    });
    const tone = hasStopped ? 'stopped' : spent > data.slowMs ? 'slow' : (report?.tier ?? '');
    const badge = hasStopped ? make('span', 'badge', summary.reason) : report ? tierBadge(report) : tone && make('span', 'badge', tone);
    const page = data.pages.findLastIndex(({ steps }) => steps.includes(step));
    const own = { page: page < 0 ? choice.page : page, step, label: data.labels[step] };
    return button(`line ${tone}`, step === choice.step, own, make('span', '', step), make('span', 'track', ...bars), make('span', 'faint', `${spent} ms`), badge);
  });
  part('timeline').replaceChildren(...lines);
}

/** @param {Shape} shape */
function drawShape({ rect, text, boxed, struck }) {
  const isOneLine = boxed || rect.height <= TALLEST_LINE;
  const element = placed(make('div', `shape${boxed ? ' boxed' : ''}${isOneLine ? ' one-line' : ''}`, text), rect);
  element.style.fontSize = scaled(Math.min(LARGEST_TYPE, rect.height * 0.72));
  if (struck) element.style.textDecoration = 'line-through';
  element.dir = 'auto';
  return element;
}

/** A box for each label's best candidate, and for all of the chosen label's. @param {Page} page @param {Choice} choice */
function drawBoxes(page, choice) {
  const listed = Object.entries(page.labels).flatMap(([label, all]) => all.map((candidate, at) => ({ label, candidate, at })));
  const wanted = listed.filter(({ label, candidate, at }) => candidate.reach !== 'hidden' && (label === choice.label || candidate.chosen || at === 0));
  // While a label lacks its control, a click says which that is.
  const isLost = choice.label !== undefined && choice.step !== undefined && !isSure(page.labels[choice.label]);
  // One box for each control. The last one set is the one that stays.
  wanted.sort((a, b) => Number(a.label === choice.label) - Number(b.label === choice.label) || a.candidate.confidence - b.candidate.confidence);
  const boxes = [...new Map(wanted.map((each) => [each.candidate.number, each])).values()].map(({ label, candidate }) => {
    const { number, tier, rect } = candidate;
    const isCurrent = choice.number ? number === choice.number : label === choice.label;
    const box = button(`box ${tier}`, isCurrent, isLost ? { ...choice, number } : { page: choice.page, label, number }, make('span', '', String(number)));
    box.title = box.ariaLabel = `${label}: ${candidate.control}`;
    return { box, rect };
  });
  const others = page.controls.filter(({ number }) => !wanted.some(({ candidate }) => candidate.number === number)).map(({ number, name, rect }) => {
    const box = button('box other', number === choice.number, { ...choice, row: undefined, number }, make('span', '', String(number)));
    box.title = box.ariaLabel = `No. ${number}: ${name}`;
    return { box, rect };
  });
  const rows = page.rows.map(({ rect, rejected, text }, row) => {
    const box = button(`box ${rejected ? 'rejected' : 'taken'}`, row === choice.row, { page: choice.page, row });
    box.title = box.ariaLabel = `${rejected ?? 'Offer'}: ${text}`;
    return { box, rect };
  });
  return [...rows, ...others, ...boxes].sort((a, b) => b.rect.width * b.rect.height - a.rect.width * a.rect.height);
}

/** @param {Page} page @param {Choice} choice */
function showPage(page, choice) {
  const tabs = data.pages.map(({ steps, ms }, at) => button('', at === choice.page, { page: at }, `${steps[0]}${steps.length > 1 ? ` +${steps.length - 1}` : ''} · ${ms} ms`));
  part('pages').replaceChildren(...(tabs.length > 1 ? tabs : []));
  const remark = page.masked ? 'A secret had been entered, so this is a drawing with its texts masked.' : page.screenshot ? '' : 'Drawn from the page’s nodes.';
  part('caption').textContent = `${page.url} ${remark}`;
  const [sheet, frame, boxes] = [part('sheet'), part('frame'), drawBoxes(page, choice)];
  if (sheet.dataset.page !== String(choice.page)) {
    sheet.dataset.page = String(choice.page);
    sheet.replaceChildren(...page.shapes.map(drawShape));
    if (page.screenshot) sheet.append(placed(Object.assign(new Image(), { alt: 'Screenshot', src: `data:image/jpeg;base64,${page.screenshot.jpeg}` }), page.screenshot.area));
    frame.scrollTop = 0;
  }
  for (const old of sheet.querySelectorAll('.box')) old.remove();
  sheet.append(...boxes.map(({ box, rect }) => placed(box, rect)));
  const bottoms = [...page.shapes, ...boxes].map(({ rect }) => rect.y + rect.height + SHEET_MARGIN);
  const { y = 0, height = 0 } = page.screenshot?.area ?? {};
  sheet.style.height = scaled(Math.max(SHORTEST_SHEET, y + height, ...bottoms));
  const current = boxes.find(({ box }) => box.ariaCurrent === 'true')?.box;
  if (current && (current.offsetTop < frame.scrollTop || current.offsetTop + current.offsetHeight > frame.scrollTop + frame.clientHeight)) {
    frame.scrollTop = current.offsetTop - frame.clientHeight / 3;
  }
}

/** @param {Candidate} candidate @param {Choice} choice */
function card(candidate, choice) {
  const { number, evidence, margin, defined_at: place } = candidate;
  const parts = /** @type {const} */ (['text', 'position', 'interactability']).map((name) =>
    make('label', '', `${name} ${candidate[name].toFixed(2)}`, Object.assign(document.createElement('meter'), { value: candidate[name] })),
  );
  const element = make(
    'div',
    `card ${candidate.tier}`,
    button('line', false, { ...choice, number }, make('span', '', `${number}. ${candidate.control}`), tierBadge(candidate)),
    make('p', '', candidate.verdict, margin !== undefined && candidate.chosen && `; ${margin.toFixed(2)} ahead of the next`),
    make('div', 'parts', ...parts),
    make('p', 'faint', `“${evidence.phrase}” in ${evidence.source}`, place && ` · ${place}`),
    make('code', 'faint', candidate.selector),
  );
  element.ariaCurrent = String(number === choice.number);
  return element;
}

/** @param {Page | undefined} page @param {Choice} choice */
function showReasons(page, choice) {
  const { label, step } = choice;
  const all = (label && page?.labels[label]) || [];
  const value = data.steps.find(({ id }) => id === step)?.value;
  const notes = data.events.filter((event) => event.step === step).map(({ ms, note }) => [`${ms} ms`, note]);
  const picked = page?.controls.find(({ number }) => number === choice.number);
  const isWinner = all.some(({ number, chosen }) => chosen && number === choice.number) && isSure(all);
  const words = [summary.id || 'PAGE', `${label ?? 'LABEL'}=${picked?.selector}`, ...(summary.id && page ? ['--step', page.steps[0]] : []), '--site', 'site.toml'];
  const mend = picked
    ? !isWinner && [make('p', '', `If no. ${picked.number}, the ${picked.kind} “${picked.name}”, is the right control:`), make('code', '', `actiondex tune ${words.map(quoted).join(' ')}`)]
    : label && page && !isSure(all) && [make('p', '', 'Click the right control on the page, for the command that teaches it.')];
  const lines = [
    make('h2', '', label || step || 'Reasons'),
    !label && !picked && !notes.length && make('p', 'faint', 'Click a box, a step or a label. Green is high, amber is fallback and grey is pending.'),
    value && make('p', '', `Read back as “${value}”`),
    label && !all.length && make('p', '', 'No control on this page is a candidate.'),
    ...all.map((candidate) => card(candidate, choice)),
    mend && make('div', 'card', ...mend),
    notes.length > 0 && table(notes),
  ];
  part('reasons').replaceChildren(make('div', '', ...lines));
}

/** @param {Page} page @param {Choice} choice */
function showLists(page, choice) {
  const rows = page.rows.map(({ text, rejected }, row) =>
    button('line', row === choice.row, { page: choice.page, row }, make('span', '', text), make('span', `badge ${rejected ? 'rejected' : 'taken'}`, rejected ?? 'taken')),
  );
  const answer = data.offers.length ? `From all pages of the list and after any filter, the answer has ${data.offers.length}: ${data.offers.join(', ')}` : isRefusal && 'The run gave no answer.';
  part('offers').replaceChildren(...(rows.length ? [make('h2', '', summary.id ? 'Offers' : 'Offers, if this were a results page'), make('div', '', ...rows, make('p', 'faint', answer))] : []));
  const labels = Object.entries(page.labels).map(([label, all]) =>
    button('line', label === choice.label, { page: choice.page, label }, make('span', '', label), tierBadge(all.find(({ chosen }) => chosen) ?? all[0])),
  );
  part('labels').replaceChildren(...(labels.length ? [make('h2', '', 'Labels'), ...labels] : []));
}

/** @param {Choice} choice */
function show(choice) {
  const page = data.pages.at(choice.page);
  showTimeline(choice);
  showReasons(page, choice);
  if (!page) {
    part('caption').textContent = 'The run ended before it saw a page.';
    return;
  }
  showPage(page, choice);
  showLists(page, choice);
}

showSummary();
show({ page: data.first, step: summary.step || undefined, label: data.labels[summary.step] });

export {};
