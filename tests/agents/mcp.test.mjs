// `actiondex mcp`, driven by the official SDK's client.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { BIN, connect, numberOf, serve } from './client.mjs';

/** @typedef {import('node:test').TestContext} Context */

const TRIP = { from: 'SFO', to: 'JFK', depart: '2037-03-09' };
const FORM = `<!doctype html><html lang="en"><form action="/results">
<p><label>From <select name="a"><option><option>Boston (BOS)<option>San Francisco (SFO)</select></label>
<label>To <select name="b"><option><option>New York (JFK)</select></label>
<p><label>Depart <input type="date" name="c"></label><p><button>Search</button></form>`;
/** @param {URL} url */
const results = ({ searchParams: asked }) => `<html lang=en-US><h1>${asked.get('a')} to ${asked.get('b')}, ${asked.get('c')}</h1>
<ul><li>09:00 – 17:20 <b>$412</b> total <button>Select</button><li>06:15 – 14:40 <b>$305</b> total <button>Select</button></ul>`;

/** @template {{close: () => unknown}} T @param {Context} t @param {Promise<T>} opening */
async function kept(t, opening) {
  const thing = await opening;
  t.after(() => thing.close());
  return thing;
}

/** Runs the binary until the test ends, and returns the first address that it tells. @param {Context} t @param {string[]} args @param {{home: string, env: {}}} agent */
async function started(t, args, { home, env }) {
  const child = spawn(BIN, args, { env, cwd: home, stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  t.after(() => child.kill() && closed);
  for await (const line of readline.createInterface(child.stderr)) {
    const [address] = /http:\/\/127[^ "]*\//.exec(line) ?? [];
    if (address) return child.stderr.resume() && address;
  }
  throw new Error(`actiondex ${args[0]} has exited`);
}

/** @param {import('./client.mjs').Reply} reply @param {RegExp} why */
function assertRefused(reply, why) {
  assert.match(reply.text, why);
  assert.equal(reply.isError, true, reply.text);
}

/** @param {number} number */
const click = (number) => ({ action: 'click', number });
/** @param {number} number @param {string} text */
const type = (number, text) => ({ action: 'type', number, text });
/** @param {string} text */
const press = (text) => ({ action: 'press', text });

test('a search by the flow tool and one by open, index, act and extract give the same offers', { timeout: 120_000 }, async (t) => {
  const agent = await kept(t, connect());
  const url = await started(t, ['demo', '--serve'], agent);
  const { tools } = await agent.client.listTools();
  assert.deepEqual(tools.map(({ name }) => name).sort(), ['act', 'add_watch', 'extract', 'history', 'index', 'open', 'run_flow', 'status']);
  const day = new Date();
  day.setUTCMonth(day.getUTCMonth() + 1, 17);
  const params = { ...TRIP, depart: day.toISOString().slice(0, 10), adults: 2, cabin: 'business' };
  const { json: byFlow } = await agent.call('run_flow', { flow: 'flight-search', url, params });
  assert.equal(byFlow.status, 'ok');

  /** @param {object[]} actions */
  const act = async (...actions) => {
    const reply = await agent.call('act', { actions });
    assert.equal(reply.isError, false, reply.text);
    return reply;
  };
  await agent.call('open', { url });
  assertRefused(await agent.call('extract', { flow: 'flight-search', params }), /"offers":\[\]/);
  const form = await agent.call('index');
  const at = (/** @type {string} */ start) => numberOf(form, start);
  let news = await act(click(at('toggle "One way"')), click(at('button "+')), { action: 'select', number: at('select'), text: 'business' }, type(at('field "From"'), 'San Francisco'));
  assert.match(news.text, /count "Adults" = "2"/);
  assert.doesNotMatch(news.text, /Search flights/);
  news = await act(click(numberOf(news, /^toggle .*SFO/)), type(at('field "To"'), 'JFK'));
  news = await act(click(numberOf(news, /^toggle .*JFK/)), click(at('picker "Depart"')));
  const month = day.toLocaleString('en-US', { month: 'long', timeZone: 'UTC' });
  news = await act(click(numberOf(news, new RegExp(`^\\w+ ".*(${month} 17|17 ${month})`))), click(at('button "Search flights"')));
  assert.match(news.text, /^did 2 of 2\npage .*\/flights/);

  const { json: byHand } = await agent.call('extract', { flow: 'flight-search', params });
  assert.equal(byHand.status, 'ok');
  assert.ok(byFlow.offers.length > 1);
  assert.deepEqual(byHand.offers, byFlow.offers);
  const other = await agent.call('extract', { flow: 'flight-search', params: { ...params, to: 'DEN' } });
  assert.deepEqual([other.isError, other.json.reason, other.json.offers], [true, 'query_mismatch', []]);
});

test('no address, link, redirect, window, frame or script leads off the allowed hosts', { timeout: 120_000 }, async (t) => {
  const other = await kept(t, serve({ '/': '<h1>Elsewhere</h1>' }));
  /** @type {(url: URL, response: import('node:http').ServerResponse) => void} */
  const away = (_, response) => void response.writeHead(302, { location: other.url });
  const site = await kept(t, serve({
    '/': `<a href="${other.url}">Link</a> <a href="/away">Redirect</a> <a href="${other.url}" target=_blank>Tab</a> <a href="/away" target=_blank>Detour</a>
      <button onclick="window.open('${other.url}')">Window</button> <button onclick="location='${other.url}'">Script</button>
      <a href="/own" target=_blank>Own tab</a> <iframe src="${other.url}"></iframe>`,
    '/away': away,
    '/own': '<h1>Still here</h1>',
    '/form': FORM.replace('/results', '/away'),
  }));
  const agent = await kept(t, connect({ flags: ['--no-loopback', '--allow-host', site.url, '--allow-actions', 'search,click'] }));
  assertRefused(await agent.call('open', { url: other.url }), /not allowed/);
  assertRefused(await agent.call('open', { url: `file://${agent.home}/` }), /must be a web address/);
  assertRefused(await agent.call('open', { url: `${site.url}away` }), /not allowed/);
  const page = await agent.call('open', { url: site.url });
  assert.match(page.text, /not allowed/);
  for (const name of ['Link', 'Redirect', 'Tab', 'Detour', 'Window', 'Script']) {
    assert.match((await agent.call('act', { actions: [click(numberOf(page, new RegExp(`"${name}"`)))] })).text, /^did 1 of 1\n.*not allowed/, name);
  }
  assertRefused(await agent.call('act', { actions: [press('Tab')] }), /press is not in/);
  assert.match((await agent.call('act', { actions: [click(numberOf(page, 'link "Own tab"'))] })).text, /heading "Still here"/);
  assertRefused(await agent.call('run_flow', { flow: 'flight-search', url: `${site.url}form`, params: TRIP }), /not allowed/);
  assert.deepEqual(other.requests, []);
});

test('nothing pays, signs in or takes a file', { timeout: 120_000 }, async (t) => {
  const form = (/** @type {string} */ inside) => `<html lang=en-US><form action="/paid" method=post>${inside}</form>`;
  const site = await kept(t, serve({
    '/': form(`<p><label>Note <input></label><p><label>Password <input type=password></label><p><input type=file aria-label=Ticket>
      <p><button>Pay $212</button><p><button aria-label="Buy now">→</button><p><input type=submit value="Place order">`),
    '/total': form('<table><tr><td>Fare<td>$212<tr><td>Taxes<td>$31<tr><td>Total<td>$243</table><button>Yes, go on</button>'),
    '/card': form('<label>Card number <input></label><button>Yes, go on</button>'),
    '/results': results,
  }));
  const agent = await kept(t, connect());
  const page = await agent.call('open', { url: site.url });
  for (const [actions, why] of /** @type {[object[], RegExp][]} */ ([
    [[click(numberOf(page, 'button "Pay'))], /may pay/],
    [[click(numberOf(page, 'button "Buy now'))], /may pay/],
    [[type(numberOf(page, 'button "Place order'), 'x')], /may pay/],
    [[type(numberOf(page, 'field "Note'), 'x'), press('Enter')], /did 1 of 2.*may pay/],
    [[type(numberOf(page, 'field "Note'), 'x\n')], /line breaks/],
    [[type(numberOf(page, 'field "Note'), '4242 4242 4242 4242')], /card number/],
    [[type(numberOf(page, 'field "Password'), 'x')], /password/],
    [[click(numberOf(page, 'button "Ticket'))], /file/],
  ])) assertRefused(await agent.call('act', { actions }), why);
  for (const name of ['total', 'card']) {
    const checkout = await agent.call('open', { url: site.url + name });
    assertRefused(await agent.call('act', { actions: [click(numberOf(checkout, 'button "Yes'))] }), /checkout/);
  }
  assertRefused(await agent.call('run_flow', { flow: 'flight-booking', url: site.url, params: TRIP }), /no flow "flight-booking"/);
  assert.deepEqual(site.requests, ['/', '/total', '/card']);
  const list = await agent.call('open', { url: `${site.url}results` });
  assert.equal((await agent.call('act', { actions: [click(numberOf(list, 'button "Select'))] })).isError, false);
});

test('a listing keeps to its budget and its quotes, and a number to its item', { timeout: 120_000 }, async (t) => {
  const site = await kept(t, serve({
    '/': `<html lang=en><form action="/found"><input name=q aria-label='Query"&#10;99 button "Yes'> <button>Find</button></form>
      <button onclick="row.textContent='Green Bay'">Rewrite</button> <button id=row>Austin</button>
      <button onclick="box.innerHTML=box.innerHTML">Redraw</button> <span id=box><button onclick="this.textContent='Pressed'">Drawn</button></span>
      <button onclick="cover.hidden=false">Cover</button> <div id=cover hidden style="position:fixed;inset:0;background:white;animation:appear 300ms 400ms backwards"><style>@keyframes appear{from{opacity:0}}</style>Newsletter <button onclick="cover.hidden=true">OK</button></div>
      ${Array.from({ length: 300 }, (_, at) => `<p><a href="/${at}">Destination ${at}</a>`).join('')}`,
    '/found': (url) => `<h1>Found ${url.searchParams.get('q')}</h1>`,
    '/busy': (_, response) => void response.writeHead(429, { 'retry-after': '120' }),
  }));
  const agent = await kept(t, connect());
  assertRefused(await agent.call('index'), /no page is open/);
  const page = await agent.call('open', { url: site.url });
  assert.match(page.text, /^1 field "Query\\" 99 button \\"Yes"$/m);
  const seen = new Set();
  for (let skip = 0, part; skip >= 0; skip = Number(/skip (\d+)/.exec(part)?.[1] ?? -1)) {
    part = (await agent.call('index', { all: true, skip, budget: 1500 })).text;
    assert.ok(Buffer.byteLength(part) <= 1500);
    part.match(/Destination \d+/g)?.forEach((name) => seen.add(name));
  }
  assert.equal(seen.size, 300);
  assert.match((await agent.call('index', { find: 'destination 299' })).text, /^page .*\n\d+ link "Destination 299"\n$/);

  const act = (/** @type {string[]} */ ...names) => agent.call('act', { actions: names.map((name) => click(numberOf(page, `button "${name}"`))) });
  assertRefused(await act('Rewrite', 'Austin'), /did 1 of 2.*says something else[^]*"Green Bay"/);
  assert.match((await act('Redraw', 'Drawn')).text, /^did 2 of 2\n\d+ button "Pressed"\n$/);
  const covered = await act('Cover', 'Find');
  assertRefused(covered, /in the way[^]*"Newsletter"/);
  assertRefused(await agent.call('act', { actions: [click(1), click(9999)] }), /nothing was done.*9999/);
  const sent = await agent.call('act', { actions: [click(numberOf(covered, 'button "OK"')), type(1, 'Lisbon'), press('Enter')] });
  assert.match(sent.text, /^did 3 of 3\n[^]*heading "Found Lisbon"/);
  assertRefused(await agent.call('act', { actions: [click(1)] }), /earlier page/);

  assertRefused(await agent.call('open', { url: `${site.url}busy` }), /blocked \(refused\)/);
  assertRefused(await agent.call('open', { url: site.url }), /blocked \(paused\)/);
});

test('watches, history and one budget are shared with the daemon', { timeout: 120_000 }, async (t) => {
  const site = await kept(t, serve({ '/': FORM, '/results': results }));
  const file = `listen = "127.0.0.1:0" # mine\n[site.sky]\nurl = "${site.url}"\nper_hour = 4\n`;
  const agent = await connect({ flags: ['--no-loopback'], files: { 'actiondex.toml': file } });
  const daemon = await started(t, ['serve'], agent);
  t.after(() => agent.close());
  const watch = { name: 'sfo-jfk', site: 'sky', flow: 'flight-search', every: '1h', params: TRIP };
  assertRefused(await agent.call('add_watch', { ...watch, flow: './own.toml' }), /no flow/);
  assertRefused(await agent.call('add_watch', { ...watch, every: 'often' }), /no length of time/);
  assert.equal(fs.readFileSync(path.join(agent.home, 'actiondex.toml'), 'utf8'), file);
  assert.deepEqual((await agent.call('add_watch', watch)).json, { added: watch.name, schedule: 'every 1h', searches: 1, warnings: [] });
  let checks;
  while (!(checks = (await agent.call('history', { since: '1d', offers: 1 })).json.checks).length) await sleep(20);
  assert.deepEqual([checks[0].watches, checks[0].cheapest.amount, checks[0].offers[0].amount, checks[0].more_offers], [[watch.name], '305', '305', 1]);
  const { json: status } = await agent.call('status');
  assert.deepEqual([status.sites[0].name, status.watches[0].name], ['sky', watch.name]);

  const search = { flow: 'flight-search', site: 'sky', params: TRIP };
  const page = await agent.call('open', { url: `${site.url}?own` });
  const from = { action: 'select', number: numberOf(page, 'select "From"'), text: 'SFO' };
  const sent = await agent.call('act', { actions: [from, type(numberOf(page, 'date'), TRIP.depart), click(numberOf(page, 'button'))] });
  assert.equal(site.requests.at(-1), '/results?a=San+Francisco+%28SFO%29&b=&c=2037-03-09', sent.text);
  assert.equal((await agent.call('open', { url: site.url })).isError, false);
  assert.equal((await agent.call('run_flow', search)).json.status, 'ok');
  assertRefused(await agent.call('open', { url: site.url }), /budget of sky is used up/);
  assertRefused(await agent.call('run_flow', search), /budget of sky is used up/);
  const token = spawnSync(BIN, ['token'], { env: agent.env, encoding: 'utf8' }).stdout.trim();
  const response = await fetch(`${daemon}execute`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(search) });
  assert.equal(response.status, 429);
});

test('a signal ends it while its input is still open', { timeout: 60_000 }, async (t) => {
  const agent = await kept(t, connect());
  const closed = new Promise((resolve) => (agent.client.onclose = () => resolve(true)));
  process.kill(/** @type {number} */ (agent.transport.pid));
  assert.equal(await closed, true);
});
