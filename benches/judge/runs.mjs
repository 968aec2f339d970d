// Runs a site's cases through actiondex or through its Playwright script, and judges the results.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { BROWSER_ARGS, findBrowser } from './playwright.mjs';

/** @typedef {import('./serve.mjs').Case} Case */
/** @typedef {import('./serve.mjs').Site} Site */
/** @typedef {{status?: string, offers?: {amount: string | number, currency?: string}[], trace?: {note: string}[], error?: string}} Result */

const ALLOWED_MS_PER_CASE = 30_000;

/** @param {number[]} numbers */
const sorted = (numbers) => JSON.stringify(numbers.toSorted((a, b) => a - b));

/**
 * 'right'; 'wrong' (an answer given as true that is not); or 'failed' (no answer, honestly reported).
 * `expect.status` is 'ok' when left out, and may list several acceptable statuses.
 * @param {Case['expect']} expect @param {Result} [result]
 */
function verdict(expect, result) {
  const accepted = [expect.status ?? 'ok'].flat().includes(result?.status);
  if (!['ok', 'no_results'].includes(result?.status)) return accepted ? 'right' : 'failed';
  if (!accepted) return 'wrong';
  const offers = result.offers ?? [];
  const sameFares = sorted(offers.map((offer) => Number(offer.amount))) === sorted(expect.fares ?? []);
  return sameFares && offers.every((offer) => offer.currency === expect.currency) ? 'right' : 'wrong';
}

/** Counts the verdicts, and prints each result that is not right. @param {string} name @param {Case[]} cases @param {Result[]} results */
export function tally(name, cases, results) {
  const counts = { right: 0, wrong: 0, failed: 0 };
  cases.forEach(({ params, expect }, i) => {
    const outcome = verdict(expect, results[i]);
    counts[outcome]++;
    if (outcome === 'right') return;
    console.error(`  ${name} ${outcome}: ${JSON.stringify(params)} -> ${JSON.stringify(results[i])?.slice(0, 300)}`);
    for (const { ms, step, note } of results[i]?.trace?.slice(-30) ?? []) console.error(`    ${ms} ${step}: ${note.slice(0, 120)}`);
  });
  return counts;
}

/**
 * One process, an empty state folder, the built-in lexicons: start-up and first contact are in the time.
 * @param {{bin: string, flags: string[], concurrency: number}} how @param {Site} site @param {string} url @param {Case[]} cases
 * @returns {Promise<Result[]>}
 */
export async function runProduct({ bin, flags, concurrency }, site, url, cases) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'judge-'));
  const batch = path.join(folder, 'cases.jsonl');
  fs.writeFileSync(batch, cases.map(({ params }) => `${JSON.stringify(params)}\n`).join(''));
  const args = ['run', site.flow ?? 'flight-search', '--url', url, '--batch', batch, '--concurrency', String(concurrency), '--json', ...flags];
  const child = spawn(path.resolve(bin), args, {
    cwd: folder,
    env: { ...process.env, ACTIONDEX_HOME: path.join(folder, 'home'), ACTIONDEX_BROWSER: findBrowser(), ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS },
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: ALLOWED_MS_PER_CASE * cases.length,
  });
  const [output] = await Promise.all([text(child.stdout), new Promise((done) => child.on('close', done))]);
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  return output.split('\n').filter(Boolean).map((line) => JSON.parse(line));
}

/**
 * A script written for this one site with its selectors known, on one warm browser and a reused tab for each search at once.
 * @param {{launch: () => Promise<import('playwright-core').Browser>, concurrency: number, onPage?: (page: import('playwright-core').Page) => void}} how
 * @param {Site} site @param {string} url @param {Case[]} cases
 * @returns {Promise<Result[]>}
 */
export async function runBaseline({ launch, concurrency, onPage }, site, url, cases) {
  const browser = await launch();
  const [results, waiting] = [[], cases.entries()];
  const work = async () => {
    const page = await browser.newPage({ viewport: { width: 1366, height: 900 } });
    page.setDefaultTimeout(10_000 * concurrency);
    onPage?.(page);
    for (const [i, testCase] of waiting) {
      try {
        await page.context().clearCookies();
        await page.goto(url);
        const fares = await site.baseline(page, testCase);
        const offers = fares.map((amount) => ({ amount, currency: testCase.expect.currency }));
        results[i] = { status: offers.length ? 'ok' : 'no_results', offers };
      } catch (error) {
        results[i] = { status: 'failed', error: error.message };
      }
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  await browser.close();
  return results;
}
