// The daemon's web pages, as a person goes through them in a browser. SCREENSHOTS names a folder for a picture of each.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';
import { after, test } from 'node:test';
import { BROWSER_ARGS, findBrowser, loadPlaywright } from '../../benches/judge/playwright.mjs';

const BIN = path.resolve(process.env.ACTIONDEX_BIN || 'target/release/actiondex');
const MARKUP = '<img src=x onerror=alert(1)>';
const FORM = `<!doctype html><html lang="en"><form action="/results">
<p><label>From <select name="a"><option><option>San Francisco (SFO)</select></label>
<label>To <select name="b"><option><option>New York (JFK)</select></label>
<p><label>Depart <input type="date" name="c"></label><p><button>Search</button></form>`;

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'pages-'));
const env = { ...process.env, ACTIONDEX_HOME: home, ACTIONDEX_BROWSER: findBrowser(), ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS };
const browser = await loadPlaywright()();
after(async () => {
  await browser.close();
  fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

/**
 * Runs the binary until the test ends. Returns a function that waits for the next line of its log with this in it.
 * @param {import('node:test').TestContext} t @param {string[]} args
 * @returns {(part: RegExp) => Promise<string>}
 */
function start(t, args) {
  const child = spawn(BIN, args, { env, cwd: home, stdio: ['ignore', 'ignore', 'pipe'] });
  const [lines, closed] = [readline.createInterface(child.stderr)[Symbol.asyncIterator](), once(child, 'close')];
  t.after(async () => {
    child.kill();
    assert.deepEqual(await closed, [0, null]);
  });
  return async (part) => {
    for (let line; !(line = await lines.next()).done; ) if (part.test(line.value)) return line.value;
    throw new Error(`actiondex ${args[0]} has exited`);
  };
}

/** @param {import('playwright-core').Page} page @param {string} name */
async function look(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
  assert.equal(await page.evaluate('document.documentElement.scrollWidth > innerWidth'), false, `${name} is wider than the window`);
}

test('from signing in to a price, its day, its check and a failure', { timeout: 120_000 }, async (t) => {
  let searches = 0;
  const site = http.createServer((request, response) => {
    const date = new URL(request.url ?? '', 'http://localhost').searchParams.get('c');
    response.setHeader('content-type', 'text/html; charset=utf-8');
    if (!date) return response.end(FORM);
    if (date.endsWith('-31')) return response.writeHead(502).end('Bad gateway');
    const [fare, name] = [(date.endsWith('-02') ? 200 : 300 + Number(date.slice(8))) + (searches++ % 7), MARKUP.replace('<', '&lt;')];
    response.end(`<html lang=en-US><ul><li><b>${name}</b> 06:15 – 14:40 <b>$${fare}</b><li><b>Northwind</b> 09:00 – 17:20 <b>$900</b></ul>`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  t.after(() => site.close());
  fs.writeFileSync(
    path.join(home, 'actiondex.toml'),
    `listen = "127.0.0.1:0"
     site.skylark.url = "http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (site.address()).port}/"
     [[watch]]
     name = "${MARKUP}?"
     site = "skylark"
     flow = "flight-search"
     every = "2s"
     params = { from = "SFO", to = "JFK", depart = "2037-03-29..2037-04-03" }
     alert = { below = 250, currency = "USD" }`,
  );
  const logged = start(t, ['serve']);
  const { url } = JSON.parse(await logged(/listening/));
  for (let count = 0; count < 18; count++) await logged(/"checked"/);

  const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
  /** @type {string[]} */
  const faults = [];
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (message) => message.text().includes('401') || faults.push(message.text()));
  await page.goto(url);
  for (const token of ['wrong', execFileSync(BIN, ['token'], { env, encoding: 'utf8' }).trim()]) {
    await look(page, 'sign-in');
    await page.getByLabel('Token').fill(token);
    await page.getByRole('button', { name: 'Sign in' }).click();
  }
  assert.match(await page.getByRole('row', { name: /every 2s/ }).innerText(), /failing\s+20\d USD \d+ s ago\s+from=SFO to=JFK depart=2037-04-02/);
  await look(page, 'overview');

  await page.getByRole('link', { name: `${MARKUP}?`, exact: true }).click();
  await page.getByRole('img', { name: /Lowest price of each round: lowest 20\d, last 20\d/ }).waitFor();
  assert.deepEqual(await page.locator('caption').allInnerTexts(), ['March 2037', 'April 2037']);
  const cheapest = page.locator('.shade0');
  assert.equal(await cheapest.evaluate((cell) => /** @type {HTMLTableCellElement} */ (cell).cellIndex), 3, '2 April 2037 is a Thursday');
  await look(page, 'watch');
  await page.setViewportSize({ width: 390, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  await look(page, 'watch-phone');
  await page.setViewportSize({ width: 1200, height: 700 });

  await cheapest.getByRole('link').click();
  await page.getByRole('img', { name: /^Price/ }).waitFor();
  await look(page, 'search');
  await page.locator('tbody a').first().click();
  await page.getByRole('cell', { name: MARKUP }).waitFor();
  assert.equal(await page.locator('main img').count(), 0);
  await look(page, 'check');

  await page.emulateMedia({ colorScheme: 'light' });
  await page.getByRole('link', { name: 'skylark' }).click();
  await page.getByRole('img', { name: /The least sure step/ }).waitFor();
  await look(page, 'site');
  await page.getByRole('row', { name: /site_error/ }).first().getByRole('link').click();
  await page.getByText('site_error at').waitFor();
  await look(page, 'failure');
  await page.getByRole('link', { name: 'Trace report' }).click();
  await page.getByText(/site_error/).first().waitFor();
  await look(page, 'report');
  assert.deepEqual(faults, []);
  assert.equal((await page.goto(`${url}ui/watches/none`))?.status(), 404);
});

test('the demo prints a link that opens its watches', { timeout: 120_000 }, async (t) => {
  const link = await start(t, ['demo', '--watch'])(/sign-in/);
  const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
  await page.goto(link.trim());
  while (!(await page.getByRole('row', { name: /every 2m.* USD/ }).count())) await page.reload();
  await look(page, 'demo');
});
