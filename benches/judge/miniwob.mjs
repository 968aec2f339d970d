// Three sites from the `miniwob` package on PyPI (MIT): copies of the American Airlines and Alaska
// Airlines search pages with their own scripts, and the jQuery UI booking task. They are served as
// ordinary pages on today's date. The two airline copies have no results page, so one is added here.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { daysFromNow, faresFor } from './fares.mjs';

const home = fileURLToPath(new URL('../../target/judge/miniwob-1.1.0', import.meta.url));
const root = path.join(home, 'miniwob', 'html');
if (!fs.existsSync(root)) execFileSync('python3', ['-m', 'pip', 'install', '-q', '--no-deps', '--target', home, 'miniwob==1.1.0']);

const CITIES = { LAS: 'Las Vegas', AUS: 'Austin', DEN: 'Denver', BOS: 'Boston', SAN: 'San Diego', SFO: 'San Francisco', LAX: 'Los Angeles' };
const TYPES = { '.html': 'text/html; charset=utf-8', '.js': 'text/javascript', '.css': 'text/css', '.json': 'application/json' };

export const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
export const html = (body) => ({ type: TYPES['.html'], body });
export const toIso = (us) => us?.replace(/^(\d+)\/(\d+)\/(\d{4})$/, (_, m, d, y) => `${y}-${m.padStart(2, '0')}-${d.padStart(2, '0')}`);
const toUs = (iso) => iso.replace(/(\d+)-(\d+)-(\d+)/, '$2/$3/$1');
const codeIn = (text) => /\(([A-Z]{3})[-)]/.exec(text ?? '')?.[1];
export const escape = (text) => String(text).replace(/[<&]/g, (c) => `&#${c.charCodeAt(0)};`);

export function asset(pathname) {
  if (pathname.endsWith('/inject.js')) return { type: TYPES['.js'], body: 'var $miniwob = {};' };
  const file = path.join(root, path.normalize(pathname));
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return { status: 404, body: '' };
  return { type: TYPES[path.extname(file)], body: fs.readFileSync(file), cache: true };
}

function resultsPage(query) {
  const rows = faresFor(query).map((fare, i) => `
    <li class="o"><span>${6 + i}:15 AM</span> – <span>${1 + i}:40 PM</span> <span>7h 25m</span> <span>Nonstop</span>
      ${i % 3 ? '' : `<s>$${(fare + 60).toLocaleString('en-US')}</s>`} <b>$${fare.toLocaleString('en-US')}</b> <button>Select</button></li>`);
  const summary = `${query.from} to ${query.to}, ${query.depart}${query.return ? ` – ${query.return}` : ''}`;
  return html(`<!doctype html><html lang="en-US"><title>Choose flights</title><aside>Earn a $50 statement credit</aside>
    <h1>${escape(summary)}</h1><ul>${rows.join('')}</ul><footer>Bags from $30</footer>`);
}

/** A trip whose places are asked for by code half of the time, and by city name otherwise. */
function trip(random, { cabins, roundTrips = true, party = true }) {
  const codes = Object.keys(CITIES);
  const from = random.pick(codes);
  const to = random.pick(codes.filter((code) => code !== from));
  const day = 14 + random(150);
  const query = { from, to, depart: daysFromNow(day) };
  if (roundTrips && random(2)) query.return = daysFromNow(day + 1 + random(20));
  if (party) query.adults = 1 + random(3);
  if (cabins) query.cabin = random.pick(cabins);
  const byName = random(2) ? { from: CITIES[from], to: CITIES[to] } : {};
  return { params: { ...query, ...byName }, query, expect: { currency: 'USD', fares: faresFor(query) } };
}

const amounts = (texts) => texts.map((text) => Number(text.replace(/[^\d]/g, '')));
const monthOf = (iso) => new Date(iso).toLocaleString('en-US', { month: 'long', year: 'numeric', timeZone: 'UTC' });

async function readResults(page) {
  await page.locator('li.o').first().waitFor();
  return amounts(await page.locator('li.o b').allTextContents());
}

const aa = {
  name: 'aa',
  start: '/flight/AA/index.html',
  makeCase: (random) => trip(random, { cabins: ['economy', 'economy', 'business'] }),
  handle({ method, pathname, form }) {
    if (method !== 'POST') return asset(pathname);
    if (form.has('refundable')) return resultsPage({ from: 'an option', to: 'was ticked' });
    return resultsPage({
      from: form.get('segments[0].origin')?.toUpperCase(),
      to: form.get('segments[0].destination')?.toUpperCase(),
      depart: toIso(form.get('segments[0].travelDate')),
      return: /round/i.test(form.get('tripType')) ? toIso(form.get('segments[1].travelDate')) : undefined,
      adults: form.get('passengerCount'),
      cabin: form.get('cabin') === 'BUSINESS_FIRST' ? 'business' : 'economy',
    });
  },
  async baseline(page, { params, query }) {
    if (!query.return) await page.getByText('One way').click();
    for (const [field, key] of [['origin', 'from'], ['destination', 'to']]) {
      await page.fill(`[name="segments[0].${field}"]`, params[key]);
      await page.locator('.ui-autocomplete:visible li a', { hasText: `${query[key]} - ` }).first().click();
    }
    for (const [i, date] of [query.depart, query.return].entries()) {
      if (!date) continue;
      const [year, month, day] = date.split('-').map(Number);
      await page.click(`[name="segments[${i}].travelDate"]`);
      await page.locator(`td[data-year="${year}"][data-month="${month - 1}"] a:text-is("${day}")`).click();
    }
    await page.selectOption('#passengerCount', String(query.adults));
    if (query.cabin === 'business') await page.selectOption('#cabin', 'BUSINESS_FIRST');
    await page.click('#flightSearchView button[type=submit]');
    return readResults(page);
  },
};

const alaska = {
  name: 'alaska',
  start: '/flight/Alaska/index.html',
  makeCase: (random) => trip(random, { cabins: ['economy', 'economy', 'first'] }),
  handle({ method, pathname, form }) {
    if (pathname === this.start) return html(read(pathname).replace('3/1/2017', toUs(daysFromNow(0))));
    if (method !== 'POST') return asset(pathname);
    const field = (name) => form.get(`SearchFields.${name}`);
    if (field('IsAwardBooking') !== 'false' || field('IsCalendar') !== 'false') return resultsPage({ from: 'an option', to: 'was ticked' });
    return resultsPage({
      from: codeIn(field('DepartureCity')),
      to: codeIn(field('ArrivalCity')),
      depart: toIso(field('DepartureDate')),
      return: field('SearchType') === 'OneWay' ? undefined : toIso(field('ReturnDate')),
      adults: field('NumberOfTravelers'),
      cabin: field('CabinType') === 'First' ? 'first' : 'economy',
    });
  },
  async baseline(page, { params, query }) {
    if (!query.return) await page.click('label[for=srh-isow]');
    for (const key of ['from', 'to']) {
      // One keyup, so one list. Typed key by key, the rows for "Au" are rewritten in place for "Austin",
      // and the row that was Austin when it was found is Green Bay when it is clicked.
      await page.fill(`#geo-${key}`, params[key]);
      await page.keyboard.press('End');
      await page.locator(`#geo-${key}-wrap`).getByText(`(${query[key]}-`).first().click();
    }
    for (const [id, date] of [['departure-date', query.depart], ['return-date', query.return]]) {
      if (!date) continue;
      await page.click(`#${id}`);
      const calendar = page.locator('#cal');
      while ((await calendar.locator('.current-month').textContent()).trim() !== monthOf(date)) await calendar.locator('#next-month').click();
      await calendar.getByText(String(Number(date.slice(8))), { exact: true }).click();
      await page.click('#btnDone');
    }
    for (let n = 1; n < query.adults; n++) await page.locator('.tnum-button').last().click();
    if (query.cabin === 'first') {
      await page.click('.drop-head');
      await page.click('label[for=cabin-first]');
    }
    await page.click('input[type=submit]');
    return readResults(page);
  },
};

const BOOK_FLIGHT_SETUP = `<style>#query { display: none } #wrap, #area { height: auto; overflow: visible }</style><script>
  START_DATE = new Date(); END_DATE = new Date(Date.now() + 330 * 864e5);
  var sampleFlights = generateFlights;
  generateFlights = function (from, to, day) {
    var request = new XMLHttpRequest(), flights = [];
    request.open('GET', '/fares?' + new URLSearchParams({ from: from, to: to, day: day }), false);
    request.send();
    var fares = JSON.parse(request.responseText);
    while (flights.length < fares.length) flights = flights.concat(sampleFlights(from, to, day));
    return fares.map(function (fare, i) { flights[i].price = fare; return flights[i]; });
  };
  window.onload = genProblem;
</script>`;

const bookFlight = {
  name: 'book-flight',
  start: '/miniwob/book-flight.html',
  makeCase(random) {
    const testCase = trip(random, { roundTrips: false, party: false });
    return { ...testCase, params: testCase.query }; // Several of its cities list more than one airport.
  },
  handle({ pathname, search }) {
    if (pathname === this.start) return html(read(pathname).replace('<html>', '<html lang="en-US">').replace('</head>', () => `${BOOK_FLIGHT_SETUP}</head>`));
    if (pathname !== '/fares') return asset(pathname);
    const query = { from: codeIn(search.get('from')), to: codeIn(search.get('to')), depart: toIso(search.get('day')) };
    return { type: TYPES['.json'], body: JSON.stringify(faresFor(query)) };
  },
  async baseline(page, { query }) {
    for (const key of ['from', 'to']) {
      await page.click(`#flight-${key}`); // Without it, the last list's timer takes the focus back.
      await page.fill(`#flight-${key}`, query[key]);
      await page.locator('.ui-autocomplete:visible li', { hasText: `(${query[key]})` }).first().click();
    }
    await page.click('#datepicker');
    const shown = async () => (await page.textContent('.ui-datepicker-title')).replace(/\s/g, ' ');
    while ((await shown()) !== monthOf(query.depart)) await page.click('.ui-datepicker-next');
    await page.click(`.ui-datepicker-calendar a:text-is("${Number(query.depart.slice(8))}")`);
    await page.click('#search');
    await page.locator('.flight-price').first().waitFor();
    return amounts(await page.locator('.flight-price').allTextContents());
  },
};

/** @type {import('./serve.mjs').Site[]} */
export default [aa, alaska, bookFlight];
