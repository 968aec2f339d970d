#!/usr/bin/env node
// Every site that has a Playwright script, beside that script: verdicts, time, CPU and memory. docs/performance.md has the figures.
import fs from 'node:fs';
import { parseArgs } from 'node:util';
import fixtures from '../tests/fixtures/sites/index.mjs';
import { chart } from './chart.mjs';
import { seeded } from './judge/fares.mjs';
import copies from './judge/miniwob.mjs';
import { loadPlaywright } from './judge/playwright.mjs';
import { runBaseline, runProduct, tally } from './judge/runs.mjs';
import { serve } from './judge/serve.mjs';
import { covered, geometricMean, meter, sum } from './judge/usage.mjs';

const { values: options } = parseArgs({
  options: {
    bin: { type: 'string', default: 'target/release/actiondex' },
    n: { type: 'string', default: '20' },
    concurrency: { type: 'string', default: '1,4' },
    every: { type: 'string', default: '1' },
    sites: { type: 'string' },
    seed: { type: 'string', default: String(Date.now()) },
    chart: { type: 'string' },
  },
});
const OURS = { actiondex: [], 'actiondex --no-shortcuts': ['--no-shortcuts'] };
const launch = loadPlaywright();

/** @typedef {{right: number, failed: number, wrong: number, ms: number, cpuMs: number, peakMb: number}} Figures */

/** @param {string} name @param {import('./judge/serve.mjs').Case[]} cases @param {() => Promise<object[]>} run @returns {Promise<Figures>} */
async function measure(name, cases, run) {
  const [stop, started] = [meter(), performance.now()];
  const results = await run();
  const [ms, { cpuSeconds, peakMb }] = [performance.now() - started, stop()];
  return { ...tally(name, cases, results), ms: ms / cases.length, cpuMs: (1000 * cpuSeconds) / cases.length, peakMb };
}

/** The floor is the time in which the server works or a page loads. @param {import('./judge/serve.mjs').Site} site @param {number} concurrency */
async function compare(site, concurrency) {
  let busy = [];
  const handle = async (request) => {
    const from = performance.now();
    const reply = await site.handle(request);
    busy.push([from, performance.now()]);
    return reply;
  };
  const onPage = (page) => {
    let from;
    page.on('request', (request) => request.isNavigationRequest() && (from ??= performance.now()));
    page.on('load', () => {
      if (from) busy.push([from, performance.now()]);
      from = undefined;
    });
  };
  const server = await serve({ ...site, handle });
  const random = seeded(options.seed + site.name);
  const cases = Array.from({ length: Number(options.n) }, () => site.makeCase(random));
  /** @type {Record<string, Figures>} */
  const sides = {};
  for (const [side, flags] of Object.entries(OURS)) {
    sides[side] = await measure(`${site.name} ${side}`, cases, () => runProduct({ bin: options.bin, flags, concurrency }, site, server.url, cases));
  }
  busy = [];
  sides.Playwright = await measure(`${site.name} Playwright`, cases, () => runBaseline({ launch, concurrency, onPage }, site, server.url, cases));
  server.close();
  return { name: site.name, sides, floor: covered(busy) / cases.length };
}

/** @param {string} name @param {string} side @param {Figures} own @param {Figures} theirs */
function print(name, side, own, theirs) {
  const cells = [own.right, own.failed, own.wrong, own.ms.toFixed(0), (theirs.ms / own.ms).toFixed(2), own.cpuMs.toFixed(0), own.peakMb.toFixed(0)];
  console.log(`| ${name} | ${side} | ${cells.join(' | ')} |`);
}

const isWanted = ({ name, baseline }, i) => baseline && (options.sites?.split(',').includes(name) ?? i % Number(options.every) === 0);
const groups = [];
console.log(`seed ${options.seed}`);
for (const concurrency of options.concurrency.split(',').map(Number)) {
  console.log(`\n${concurrency} at once\n\n| Site | Side | Right | Failed | Wrong | ms a search | x Playwright | CPU ms a search | Peak MB |\n|---|---|--:|--:|--:|--:|--:|--:|--:|`);
  const rows = [];
  for (const site of [...copies, ...fixtures].filter(isWanted)) {
    const row = await compare(site, concurrency);
    for (const [side, own] of Object.entries(row.sides)) print(site.name, side, own, row.sides.Playwright);
    if (concurrency === 1) console.log(`| ${site.name} | floor | | | | ${row.floor.toFixed(0)} | ${(row.sides.Playwright.ms / row.floor).toFixed(2)} | | |`);
    rows.push(row);
  }
  // A refusal may be quicker or slower than an answer, so only the sites where every side was always right are timed.
  const timed = rows.filter(({ sides }) => Object.values(sides).every(({ failed, wrong }) => failed + wrong === 0));
  const overall = (side) => ({
    ...Object.fromEntries(['right', 'failed', 'wrong'].map((key) => [key, sum(rows.map(({ sides }) => sides[side][key]))])),
    ...Object.fromEntries(['ms', 'cpuMs', 'peakMb'].map((key) => [key, geometricMean(timed.map(({ sides }) => sides[side][key]))])),
  });
  const names = [...Object.keys(OURS), 'Playwright'];
  for (const side of names) print(`geometric mean of ${timed.length} sites`, side, overall(side), overall('Playwright'));
  if (rows.some(({ sides }) => Object.values(sides).some(({ wrong }) => wrong))) process.exitCode = 1;
  const bars = (key) => names.map((name) => ({ name, value: overall(name)[key], isOurs: name in OURS }));
  const floor = concurrency === 1 ? [{ name: 'Floor: server and loads', value: geometricMean(timed.map((row) => row.floor)) }] : [];
  groups.push({ title: `Time a search, ${concurrency} at once (${timed.length} sites)`, unit: 'ms', bars: [...bars('ms'), ...floor] });
  if (concurrency === 1) groups.push({ title: 'CPU time a search, browser included', unit: 'ms', bars: bars('cpuMs') });
}
if (options.chart) fs.writeFileSync(options.chart, chart(groups));
