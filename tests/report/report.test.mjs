// Opens the HTML report of a real run in a real browser.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { BROWSER_ARGS, loadPlaywright } from '../../benches/judge/playwright.mjs';
import { serve } from '../../benches/judge/serve.mjs';

const FOLDER = path.dirname(path.resolve(process.env.ACTIONDEX_BIN || 'target/release/actiondex'));
const MARKUP = '</script><img src=x onerror=alert(1)><!--';
const WRITTEN = MARKUP.replaceAll('<', '&lt;');
const PAGES = {
  '/': `<form action=/results style="margin:120px"><p><label>From <select name=a><option><option>San Francisco (SFO)</select></label>
    <label>To <select name=b><option><option>New York (JFK)</select></label> <label>Depart <input type=date name=c></label>
    <p><button style="width:300px;height:50px">${WRITTEN.replace('1', 'a')}</button></form>`,
  '/results': `<h1>SFO to JFK, 9 March 2037</h1><ul><li>06:15 - 14:40 ${WRITTEN} $305<li>09:00 - 17:20 $412
    <li><b>Sponsored</b> 07:00 - 15:00 $99</ul><footer style="margin-top:500px">Gift cards from $25</footer>`,
};

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'report-'));
const env = { ...process.env, ACTIONDEX_HOME: home, ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS };
/** @type {(program: string, ...args: string[]) => Promise<string>} */
const run = (program, ...args) => new Promise((done) => execFile(path.join(FOLDER, program), args, { env }, (_, stdout) => done(stdout)));
let site, browser;

before(async () => {
  site = await serve({ start: '/', handle: ({ pathname }) => ({ type: 'text/html', body: `<!doctype html><html lang=en-US>${PAGES[pathname]}` }) });
  browser = await loadPlaywright()();
});

after(async () => {
  site.close();
  await browser.close();
  fs.rmSync(home, { recursive: true, force: true });
});

/** Returns the report's tab, and all that it should not have done. @param {string} subject */
async function open(subject) {
  const file = path.join(home, 'report.html');
  await run('index-inspect', subject, '--html', file);
  const tab = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  /** @type {string[]} */
  const faults = [];
  tab.on('pageerror', (error) => faults.push(error.message)).on('console', (message) => faults.push(message.text()));
  tab.on('request', (request) => /^(data:|file:.*report\.html$)/.test(request.url()) || faults.push(request.url()));
  await tab.goto(pathToFileURL(file).href);
  return { tab, faults };
}

test('a run: its steps, its reasons and its offers, with the text of the site as text', async () => {
  const result = JSON.parse(await run('actiondex', 'run', 'flight-search', '--url', site.url, '--from', 'SFO', '--to', 'JFK', '--depart', '2037-03-09', '--json'));
  assert.equal(result.status, 'ok', JSON.stringify(result));
  const { tab, faults } = await open(result.trace_id);
  const [reasons, timeline] = [tab.getByRole('region', { name: 'Reasons' }), tab.getByRole('region', { name: 'Timeline' })];
  assert.match(await reasons.innerText(), /submit_search[^]*<\/script><img src=x[^]*fallback[^]*if the results confirm it/);

  await tab.getByTitle(/^submit_search/).click();
  assert.match(await reasons.locator('code').last().innerText(), new RegExp(`^actiondex tune ${result.trace_id} 'submit_search=.*button.*' --step search`));

  await timeline.getByRole('button', { name: /^origin/ }).press('Enter');
  assert.match(await reasons.innerText(), /San Francisco[^]*“from” in label · lexicons\/en\.toml:\d+/);
  assert.match(await tab.locator(':focus').innerText(), /^origin/);

  await timeline.getByRole('button', { name: /^offers/ }).click();
  const offers = tab.getByRole('region', { name: 'Offers' });
  assert.deepEqual(await offers.locator('.badge').allInnerTexts(), ['taken', 'taken', 'advert', 'not in the list']);
  assert.ok((await offers.innerText()).includes(MARKUP));
  assert.deepEqual([await tab.locator('img[src=x]').count(), faults], [0, []]);
});

test('a page: boxes lie on their controls in the screenshot, are coloured by tier, and open their reasons', async () => {
  const { tab, faults } = await open(site.url);
  const [image, submit, from] = [tab.getByAltText('Screenshot'), tab.getByTitle(/^submit_search/), tab.getByTitle(/^select_departure_city/)];
  assert.equal(await image.evaluate((own) => own.naturalWidth), 1366);
  const [picture, box] = [await image.boundingBox(), await submit.boundingBox()];
  const onPage = [box.x - picture.x, box.y - picture.y, box.width].map((length) => Math.round((length * 1366) / picture.width));
  const original = await browser.newPage({ viewport: { width: 1366, height: 900 } });
  await original.goto(site.url);
  const { x, y, width } = await original.getByRole('button').boundingBox();
  assert.ok([x, y, width].every((length, at) => Math.abs(length - onPage[at]) <= 1), `${onPage} against ${[x, y, width]}`);
  const colour = (own) => own.ownerDocument.defaultView.getComputedStyle(own).borderColor;
  assert.notEqual(await submit.evaluate(colour), await from.evaluate(colour));
  await from.click();
  assert.match(await tab.getByRole('region', { name: 'Reasons' }).innerText(), /select_departure_city[^]*chosen[^]*position 1\.00/);
  assert.deepEqual(faults, []);
});
