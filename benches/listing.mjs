#!/usr/bin/env node
// Compares the listing of `actiondex mcp` with Playwright's `ariaSnapshot` on saved pages: its size, and whether it
// holds the controls that a search needs.
//
//   benches/listing.mjs CORPUS
//
// CORPUS has `pages/ID.html`, and `labels.json`: [{"id": ID, "targets": {LABEL: [SELECTOR, ...]}}, ...].
import fs from 'node:fs';
import path from 'node:path';
import { connect, serve } from '../tests/agents/client.mjs';
import { loadPlaywright } from './judge/playwright.mjs';

const LARGEST_SHARE = 1 / 5;
/** How many times a target's area a listed element around it may have. */
const LOOSEST_WRAPPER = 6;

const [corpus] = process.argv.slice(2);
if (!corpus) {
  console.error('usage: benches/listing.mjs CORPUS');
  process.exit(2);
}
/** @type {{id: string, targets?: Record<string, string[]>}[]} */
const labelled = JSON.parse(fs.readFileSync(path.join(corpus, 'labels.json'), 'utf8'));
const site = await serve(Object.fromEntries(labelled.map(({ id }) => [`/${id}`, fs.readFileSync(path.join(corpus, 'pages', `${id}.html`))])));
const [agent, browser] = [await connect(), await loadPlaywright()()];
const tab = await browser.newPage({ viewport: { width: 1366, height: 900 } });

/**
 * The labels that have no listed element: the target itself, a part of it, its field or label, or a snug box around it alone.
 * @param {string[]} selectors @param {Record<string, string[]>} targets
 */
async function unlisted(selectors, targets) {
  /** @param {string[]} all */
  const elements = async (all) => (await Promise.all(all.map((each) => tab.$$(`css=${each}`)))).flat();
  const [listed, every] = [await elements(selectors.filter((each) => !each.includes('>>>'))), await elements(Object.values(targets).flat())];
  const missing = [];
  for (const [label, accepted] of Object.entries(targets)) {
    const isHeld = await tab.evaluate(({ listed, own, every, loosest }) => {
      const area = (/** @type {any} */ element) => element.getBoundingClientRect().width * element.getBoundingClientRect().height;
      const rivals = every.filter((each) => !own.includes(each));
      /** @param {any} item @param {any} target */
      const standsFor = (item, target) =>
        target.contains(item) || item.control === target || target.control === item ||
        (item.contains(target) && area(item) <= loosest * area(target) && !rivals.some((rival) => item.contains(rival)));
      return listed.some((item) => own.some((target) => standsFor(item, target)));
    }, { listed, own: await elements(accepted), every, loosest: LOOSEST_WRAPPER });
    if (!isHeld) missing.push(label);
  }
  return missing;
}

const sum = { ours: 0, theirs: 0, targets: 0, held: 0, within: 0 };
console.log('| Page | Listing, bytes | `ariaSnapshot` | Share | Targets held |\n|---|---|---|---|---|');
for (const { id, targets = {} } of labelled) {
  const opened = await agent.call('open', { url: site.url + id });
  if (opened.isError) throw new Error(`${id}: ${opened.text}`);
  const [listing, selectors] = (await agent.call('index', { selectors: true })).parts;
  if (process.env.SHOW) console.error(listing);
  await tab.goto(site.url + id);
  const [ours, theirs] = [listing, await tab.locator('body').ariaSnapshot()].map((text) => Buffer.byteLength(text));
  const [missing, count] = [await unlisted(Object.values(JSON.parse(selectors)), targets), Object.keys(targets).length];
  console.log(`| ${id} | ${ours} | ${theirs} | ${(ours / theirs).toFixed(2)} | ${count - missing.length} of ${count} ${missing.join(' ')}|`);
  sum.ours += ours;
  sum.theirs += theirs;
  sum.targets += count;
  sum.held += count - missing.length;
  sum.within += Number(ours <= theirs * LARGEST_SHARE);
}
console.log(`| All | ${sum.ours} | ${sum.theirs} | ${(sum.ours / sum.theirs).toFixed(2)} | ${sum.held} of ${sum.targets} |`);
console.log(`\n${sum.within} of ${labelled.length} pages are within a fifth each.`);
await Promise.all([agent.close(), browser.close()]);
site.close();
process.exitCode = sum.ours <= sum.theirs * LARGEST_SHARE && sum.held === sum.targets ? 0 : 1;
