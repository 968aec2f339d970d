#!/usr/bin/env node
// Runs searches through `actiondex run --batch` and checks every fare. See README.md.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { seeded } from './fares.mjs';
import { BROWSER_ARGS, findBrowser, loadPlaywright } from './playwright.mjs';
import { serve } from './serve.mjs';

const { values: options } = parseArgs({
  options: {
    bin: { type: 'string' },
    baseline: { type: 'boolean' },
    serve: { type: 'boolean' },
    cold: { type: 'boolean' },
    'first-try': { type: 'boolean' },
    'no-shortcuts': { type: 'boolean' },
    from: { type: 'string', default: new URL('miniwob.mjs', import.meta.url).pathname },
    sites: { type: 'string' },
    scorer: { type: 'string' },
    shard: { type: 'string', default: '1/1' },
    n: { type: 'string', default: '10' },
    seed: { type: 'string', default: String(Date.now()) },
    'min-right': { type: 'string', default: '1' },
    'min-speedup': { type: 'string', default: '0' },
  },
});
const ALLOWED_MS_PER_CASE = 30_000;

const sorted = (numbers) => JSON.stringify(numbers.toSorted((a, b) => a - b));

/**
 * 'right'; 'wrong' (an answer given as true that is not); or 'failed' (no answer, honestly reported).
 * `expect.status` is 'ok' when left out, and may list several acceptable statuses.
 */
function verdict(expect, result) {
  const accepted = [expect.status ?? 'ok'].flat().includes(result?.status);
  if (!['ok', 'no_results'].includes(result?.status)) return accepted ? 'right' : 'failed';
  if (!accepted) return 'wrong';
  const offers = result.offers ?? [];
  const sameFares = sorted(offers.map((offer) => Number(offer.amount))) === sorted(expect.fares ?? []);
  return sameFares && offers.every((offer) => offer.currency === expect.currency) ? 'right' : 'wrong';
}

/** One process, an empty state folder, the built-in lexicons: start-up and first contact are in the time. */
async function runProduct(site, url, cases) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'judge-'));
  const batch = path.join(folder, 'cases.jsonl');
  fs.writeFileSync(batch, cases.map(({ params }) => `${JSON.stringify(params)}\n`).join(''));
  const args = ['run', site.flow ?? 'flight-search', '--url', url, '--batch', batch, '--concurrency', '1', '--json'];
  if (options['no-shortcuts']) args.push('--no-shortcuts');
  if (options['first-try']) args.push('--trace');
  if (options.scorer) args.push('--scorer', path.resolve(options.scorer));
  const child = spawn(path.resolve(options.bin), args, {
    cwd: folder,
    env: { ...process.env, ACTIONDEX_HOME: path.join(folder, 'home'), ACTIONDEX_BROWSER: findBrowser(), ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS },
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: ALLOWED_MS_PER_CASE * cases.length,
  });
  const [output] = await Promise.all([text(child.stdout), new Promise((done) => child.on('close', done))]);
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  return output.split('\n').filter(Boolean).map((line) => JSON.parse(line));
}

/** A script written for this one site with its selectors known, on one warm browser and one reused tab. */
async function runBaseline(launch, site, url, cases) {
  const browser = await launch();
  const page = await browser.newPage({ viewport: { width: 1366, height: 900 } });
  page.setDefaultTimeout(10_000);
  const results = [];
  for (const testCase of cases) {
    try {
      await page.context().clearCookies();
      await page.goto(url);
      const fares = await site.baseline(page, testCase);
      const offers = fares.map((amount) => ({ amount, currency: testCase.expect.currency }));
      results.push({ status: offers.length ? 'ok' : 'no_results', offers });
    } catch (error) {
      results.push({ status: 'failed', error: error.message });
    }
  }
  await browser.close();
  return results;
}

/** The actions that were sent, and those that missed their target or had to be done again. */
function firstTries(results) {
  const notes = results.flatMap((result) => result.trace ?? []).map(({ note }) => note);
  const sent = notes.reduce((sum, note) => sum + Number(/^batch of (\d+)/.exec(note)?.[1] ?? 0), 0);
  const missed = notes.filter((note) => /^batch stopped|set again$|trying again/.test(note)).length;
  return sent ? `  ${sent - missed}/${sent} actions right at the first try` : '';
}

async function measure(name, cases, run) {
  const started = performance.now();
  const results = [];
  for (const batch of options.cold ? cases.map((one) => [one]) : [cases]) results.push(...(await run(batch)));
  const tally = { right: 0, wrong: 0, failed: 0, ms: (performance.now() - started) / cases.length };
  cases.forEach(({ params, expect }, i) => {
    const outcome = verdict(expect, results[i]);
    tally[outcome]++;
    if (outcome !== 'right') console.error(`  ${name} ${outcome}: ${JSON.stringify(params)} -> ${JSON.stringify(results[i])?.slice(0, 300)}`);
  });
  console.log(`${name.padEnd(30)} right ${tally.right}  wrong ${tally.wrong}  failed ${tally.failed}  ${tally.ms.toFixed(0)} ms a search${options['first-try'] ? firstTries(results) : ''}`);
  return tally;
}

const wanted = options.sites?.split(',');
const [shard, shards] = options.shard.split('/').map(Number);
const all = (await import(path.resolve(options.from))).default;
const sites = all.filter(({ name }, i) => (!wanted || wanted.includes(name)) && i % shards === shard - 1);
if (!sites.length || !(options.bin || options.baseline || options.serve)) throw new Error('name a known site, and --bin, --baseline or --serve');
if (options.bin && !fs.existsSync(options.bin)) {
  console.log(`no binary at ${options.bin}`);
  process.exit(1);
}
const playwright = options.baseline && loadPlaywright();
const total = { right: 0, wrong: 0, failed: 0 };
const ratios = [];
console.log(`seed ${options.seed}`);
for (const site of sites) {
  const server = await serve(site);
  const random = seeded(options.seed + site.name);
  const cases = Array.from({ length: Number(options.n) }, () => site.makeCase(random));
  if (options.serve) {
    console.log(site.name, server.url, JSON.stringify(cases[0].params));
    continue;
  }
  const ours = options.bin && (await measure(`${site.name} actiondex`, cases, (batch) => runProduct(site, server.url, batch)));
  const theirs = playwright && site.baseline && (await measure(`${site.name} playwright`, cases, (batch) => runBaseline(playwright, site, server.url, batch)));
  for (const outcome of Object.keys(total)) total[outcome] += (ours || theirs || {})[outcome] ?? 0;
  if (ours && theirs && ours.right === cases.length && theirs.right === cases.length) ratios.push(theirs.ms / ours.ms);
  server.close();
}
if (!options.serve) {
  const count = total.right + total.wrong + total.failed;
  const speedup = ratios.length ? Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length) : 0;
  const speed = ratios.length ? `, ${speedup.toFixed(2)}x playwright (geometric mean of ${ratios.length} sites)` : '';
  console.log(`right ${total.right}/${count}, wrong ${total.wrong}${speed}`);
  const holds = total.wrong === 0 && total.right / count >= Number(options['min-right']) && speedup >= Number(options['min-speedup']);
  process.exitCode = holds ? 0 : 1;
}
