// The widgets of Skylark's search form.

/** @typedef {{ code: string, city: string, name: string }} Airport */

const DEBOUNCE_MS = 150;
const WEEKDAYS = ["Su", "Mo", "Tu", "We", "Th", "Fr", "Sa"];

/** @type {<T extends Element>(root: ParentNode, selector: string, type: new () => T) => T} */
const find = (root, selector, type) => {
  const found = root.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`missing ${selector}`);
};

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, ...children: (Node | string)[]) => HTMLElementTagNameMap[K]} */
const make = (tag, ...children) => {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
};

const form = find(document, "#search", HTMLFormElement);
const error = find(form, ".error", HTMLElement);

/** A field's visible text, and the hidden input that is submitted for it. @param {string} name */
const field = (name) => ({
  text: find(form, `#${name}-text`, HTMLInputElement),
  sent: find(form, `[name=${name}]`, HTMLInputElement),
});
const [from, to, depart, back] = [field("from"), field("to"), field("depart"), field("return")];

/** @param {typeof from} place */
function autocomplete({ text, sent }) {
  const list = find(form, `#${sent.name}-list`, HTMLElement);
  let request = new AbortController();
  let timer = 0;
  let active = -1;

  /** @param {HTMLElement[]} rows */
  function show(rows) {
    list.replaceChildren(...rows);
    list.hidden = rows.length === 0;
    text.ariaExpanded = String(!list.hidden);
    text.removeAttribute("aria-activedescendant");
    active = -1;
  }

  function close() {
    clearTimeout(timer);
    request.abort();
    show([]);
  }

  /** @param {Airport} airport */
  function row({ code, city, name }) {
    const item = make("li", make("span", make("b", city), " ", make("small", name)), " ", make("em", code));
    Object.assign(item, { id: `${list.id}-${code}`, role: "option" });
    item.addEventListener("click", () => {
      text.value = `${city} (${code})`;
      sent.value = code;
      close();
    });
    return item;
  }

  async function suggest() {
    const { signal } = (request = new AbortController());
    try {
      const response = await fetch(`/airports?q=${encodeURIComponent(text.value)}`, { signal });
      /** @type {Airport[]} */
      const airports = await response.json();
      show(airports.length ? airports.map(row) : [make("li", "No matching airports")]);
    } catch {
      if (!signal.aborted) show([make("li", "Suggestions are unavailable")]);
    }
  }

  text.addEventListener("input", () => {
    sent.value = "";
    close();
    if (text.value.trim()) timer = window.setTimeout(suggest, DEBOUNCE_MS);
  });
  text.addEventListener("keydown", (event) => {
    const rows = [...list.querySelectorAll("li")].filter((item) => item.role === "option");
    if (event.key === "Escape") return close();
    if (!rows.length || !["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") return rows[Math.max(active, 0)]?.click();
    active = (event.key === "ArrowDown" ? active + 1 : Math.max(active, 0) + rows.length - 1) % rows.length;
    rows.forEach((item, index) => (item.ariaSelected = String(index === active)));
    text.setAttribute("aria-activedescendant", rows[active]?.id ?? "");
  });
  text.addEventListener("blur", close);
  // A press on a row would blur the input, and close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}

function calendar() {
  const dates = find(form, ".dates", HTMLElement);
  const popover = find(dates, ".calendar", HTMLElement);
  const previous = find(popover, ".previous", HTMLButtonElement);
  let editing = depart;
  let shown = new Date();

  /** @param {Date} day */
  const iso = (day) => new Date(day.getTime() - day.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const earliest = () => (editing === back && depart.sent.value) || iso(new Date());
  /** @param {number} ahead */
  const dayOfMonth = (ahead, day = 1) => new Date(shown.getFullYear(), shown.getMonth() + ahead, day);

  /** @param {Date} day */
  function dayButton(day) {
    const [value, start, end] = [iso(day), depart.sent.value, back.sent.value];
    const button = make("button", String(day.getDate()));
    Object.assign(button, { type: "button", disabled: value < earliest() });
    button.ariaLabel = day.toLocaleDateString("en-US", { dateStyle: "full" });
    button.classList.toggle("chosen", value === start || value === end);
    button.classList.toggle("between", start !== "" && start < value && value < end);
    button.style.gridColumn = String(day.getDay() + 1);
    button.addEventListener("click", () => {
      editing.sent.value = value;
      editing.text.value = day.toLocaleDateString("en-US", { dateStyle: "medium" });
      if (back.sent.value < depart.sent.value) back.sent.value = back.text.value = "";
      close();
    });
    return button;
  }

  /** @param {number} ahead */
  function month(ahead) {
    const length = dayOfMonth(ahead + 1, 0).getDate();
    const days = Array.from({ length }, (_, index) => dayButton(dayOfMonth(ahead, index + 1)));
    const title = make("h3", dayOfMonth(ahead).toLocaleDateString("en-US", { month: "long", year: "numeric" }));
    return make("section", title, make("div", ...WEEKDAYS.map((name) => make("span", name)), ...days));
  }

  /** @param {number} months */
  function turn(months) {
    shown = dayOfMonth(months);
    previous.disabled = iso(shown) <= earliest();
    find(popover, ".months", HTMLElement).replaceChildren(month(0), month(1));
  }

  /** @param {typeof depart} date */
  function open(date) {
    editing = date;
    shown = new Date(`${date.sent.value || earliest()}T12:00`);
    turn(0);
    popover.hidden = false;
  }

  function close() {
    popover.hidden = true;
    editing.text.focus();
  }

  for (const date of [depart, back]) {
    date.text.addEventListener("click", () => open(date));
    date.text.addEventListener("keydown", (event) => {
      if (!["Enter", " ", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      open(date);
    });
  }
  previous.addEventListener("click", () => turn(-1));
  find(popover, ".next", HTMLElement).addEventListener("click", () => turn(1));
  dates.addEventListener("keydown", (event) => event.key === "Escape" && close());
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, (event) => (popover.hidden ||= !event.composedPath().includes(dates)));
  }
}

function stepper() {
  const count = find(form, "#adults", HTMLInputElement);
  const [minus, plus] = [find(form, ".minus", HTMLButtonElement), find(form, ".plus", HTMLButtonElement)];
  /** @param {number} by */
  function step(by) {
    count.valueAsNumber += by;
    minus.disabled = count.value === count.min;
    plus.disabled = count.value === count.max;
  }
  minus.addEventListener("click", () => step(-1));
  plus.addEventListener("click", () => step(1));
}

function problem() {
  if (!from.sent.value || !to.sent.value) return "Choose both airports from the list of suggestions.";
  if (from.sent.value === to.sent.value) return "Choose two different airports.";
  if (!depart.sent.value) return "Choose a departure date.";
  return back.sent.disabled || back.sent.value ? "" : "Choose a return date.";
}

[from, to].forEach(autocomplete);
calendar();
stepper();
find(form, ".pills", HTMLElement).addEventListener("change", () => {
  back.text.disabled = back.sent.disabled = new FormData(form).get("trip") === "oneway";
  back.text.value = back.sent.value = "";
});
form.addEventListener("click", () => (error.hidden ||= error.textContent !== problem()));
form.addEventListener("submit", (event) => {
  error.textContent = problem();
  error.hidden = !error.textContent;
  if (!error.hidden) event.preventDefault();
});
