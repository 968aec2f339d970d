#!/usr/bin/env node
// Times whole commands on a small and two large pages, and what traces cost a search. docs/performance.md has the figures.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { BROWSER_ARGS } from './judge/playwright.mjs';
import { serve } from './judge/serve.mjs';

const ROUNDS = 3;
const SEARCHES = 30;
const SCORER = ['--scorer', path.resolve('target/scorers/scorer.wasm')];
const home = fs.mkdtempSync(path.join(os.tmpdir(), 'inspect-'));

/** @param {string} button */
const form = (button) => `<!doctype html><html lang=en-US><form action=/results><label>From <select name=a><option><option>San Francisco (SFO)</select></label>
  <label>To <select name=b><option><option>New York (JFK)</select></label> <label>Depart <input type=date name=c></label>${button}</form>`;
/** Nine nodes. @param {number} n */
const card = (n) => `<div class=card><h3>A weekend away ${n}</h3><p>Fly from your city, and return rested</p><a href=/${n}>Read more</a><button>Save</button></div>`;
const RESULTS = '<html lang=en-US><h1>SFO to JFK, 9 March 2037</h1><ul><li>06:15 - 14:40 $305<li>09:00 - 17:20 $412</ul>';

/** @param {string} program @param {string[]} args @param {Record<string, string>} [more] */
async function run(program, args, more) {
  const env = { ...process.env, ACTIONDEX_HOME: home, ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS, ...more };
  const started = performance.now();
  const { stdout } = await promisify(execFile)(path.resolve('target/release', program), args, { env, maxBuffer: 1 << 28 });
  return { ms: performance.now() - started, lines: stdout.split('\n').filter(Boolean).map((line) => JSON.parse(line)) };
}

/** @param {number[]} numbers */
const median = (numbers) => Number(numbers.toSorted((a, b) => a - b)[numbers.length >> 1].toFixed(1));

/** @param {string} program @param {string[]} args */
async function rounds(program, args) {
  const all = [];
  for (let round = 0; round < ROUNDS; round++) all.push(await run(program, args));
  return all;
}

/** @type {Record<string, Record<string, number>>} */
const table = {};
for (const nodes of [100, 10_000, 100_000]) {
  const [page, site] = [`${nodes}.html`, `${nodes}.toml`].map((name) => path.join(home, name));
  fs.writeFileSync(page, form('<button id=go type=button>Whoosh</button>') + Array.from({ length: nodes / 9 }, (_, n) => card(n)).join(''));
  const note = (/** @type {string} */ name, /** @type {number[]} */ times) => ((table[name] ??= {})[`${nodes} nodes`] = median(times));
  const time = async (/** @type {string} */ name, /** @type {string} */ program, /** @type {string[]} */ args) => {
    const all = await rounds(program, args);
    note(name, all.map(({ ms }) => ms));
    return all;
  };
  for (const flags of [[], SCORER]) {
    const name = `index-inspect FILE ${flags[0] ?? ''}`;
    note(`${name} (elapsed_ms)`, (await time(name, 'index-inspect', [page, '--json', ...flags])).map(({ lines }) => lines[0].elapsed_ms));
  }
  await time('index-inspect FILE --html', 'index-inspect', [page, '--html', path.join(home, 'report.html')]);
  const { lines } = await run('actiondex', ['tune', page, 'submit_search=#go', '--site', site, '--json']);
  const trace = path.join(home, lines[0].edits.at(-1).page);
  await time('index-inspect TRACE', 'index-inspect', [trace, '--json']);
  await time('replay', 'actiondex', ['replay', trace, '--json']);
  await time('replay --scorer', 'actiondex', ['replay', trace, '--json', ...SCORER]);
  await time('tune TRACE', 'actiondex', ['tune', trace, 'submit_search=#go', '--site', path.join(home, 'new.toml'), '--dry-run', '--json']);
  note('trace, kB', [fs.statSync(trace).size / 1000]);
}
console.table(table);

const batch = path.join(home, 'batch.jsonl');
fs.writeFileSync(batch, '{"from": "SFO", "to": "JFK", "depart": "2037-03-09"}\n'.repeat(SEARCHES));
for (const [kind, button] of Object.entries({ 'every step sure': 'Search', 'an unsure step': 'Whoosh' })) {
  const site = await serve({ start: '/', handle: ({ pathname }) => ({ type: 'text/html', body: pathname === '/' ? form(`<button>${button}</button>`) : RESULTS }) });
  /** @type {Record<string, number[]>} */
  const times = { 0: [], 200: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [megabytes, all] of Object.entries(times)) {
      const { lines } = await run('actiondex', ['run', 'flight-search', '--url', site.url, '--batch', batch, '--json', '--no-shortcuts'], { ACTIONDEX_TRACE_MB: megabytes });
      all.push(...lines.map((result) => result.elapsed_ms));
    }
  }
  console.log(`a search with ${kind}: ${median(times[200])} ms with traces, ${median(times[0])} ms without`);
  site.close();
}
fs.rmSync(home, { recursive: true, force: true });
