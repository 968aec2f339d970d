#!/usr/bin/env node
// Runs searches through `actiondex run --batch` and checks every fare. See README.md.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { seeded } from './fares.mjs';
import { loadPlaywright } from './playwright.mjs';
import { runBaseline, runProduct, tally } from './runs.mjs';
import { serve } from './serve.mjs';
import { geometricMean } from './usage.mjs';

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
const flags = [
  ...(options['no-shortcuts'] ? ['--no-shortcuts'] : []),
  ...(options['first-try'] ? ['--trace'] : []),
  ...(options.scorer ? ['--scorer', path.resolve(options.scorer)] : []),
];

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
  const ms = (performance.now() - started) / cases.length;
  const counts = tally(name, cases, results);
  console.log(`${name.padEnd(30)} right ${counts.right}  wrong ${counts.wrong}  failed ${counts.failed}  ${ms.toFixed(0)} ms a search${options['first-try'] ? firstTries(results) : ''}`);
  return { ...counts, ms };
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
  const ours = options.bin && (await measure(`${site.name} actiondex`, cases, (batch) => runProduct({ bin: options.bin, flags, concurrency: 1 }, site, server.url, batch)));
  const theirs = playwright && site.baseline && (await measure(`${site.name} playwright`, cases, (batch) => runBaseline({ launch: playwright, concurrency: 1 }, site, server.url, batch)));
  for (const outcome of Object.keys(total)) total[outcome] += (ours || theirs || {})[outcome] ?? 0;
  if (ours && theirs && ours.right === cases.length && theirs.right === cases.length) ratios.push(theirs.ms / ours.ms);
  server.close();
}
if (!options.serve) {
  const count = total.right + total.wrong + total.failed;
  const speedup = ratios.length ? geometricMean(ratios) : 0;
  const speed = ratios.length ? `, ${speedup.toFixed(2)}x playwright (geometric mean of ${ratios.length} sites)` : '';
  console.log(`right ${total.right}/${count}, wrong ${total.wrong}${speed}`);
  const holds = total.wrong === 0 && total.right / count >= Number(options['min-right']) && speedup >= Number(options['min-speedup']);
  process.exitCode = holds ? 0 : 1;
}
