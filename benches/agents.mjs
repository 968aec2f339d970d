#!/usr/bin/env node
// Times each tool of `actiondex mcp` from the SDK's client, on a small site and on a large one.
import { connect, numberOf, serve } from '../tests/agents/client.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const params = { from: 'SFO', to: 'JFK', depart: '2037-03-09' };
/** @param {number} count @param {(at: number) => string} each */
const repeat = (count, each) => Array.from({ length: count }, (_, at) => each(at)).join('');

/** A form with this many cards of five elements below it, and a list of this many offers. @param {number} cards @param {number} offers */
const pages = (cards, offers) => ({
  '/': `<!doctype html><html lang=en><form action=/results><p><label>From <input name=a></label> <label>To <input name=b></label>
    <p><label>Depart <input type=date name=c></label><p><button>Search</button></form>
    ${repeat(cards, (at) => `<div><h3>Guide ${at}</h3><p>What to see in <b>town ${at}</b></p><a href="/${at}">Read on</a></div>`)}`,
  '/results': `<!doctype html><html lang=en-US><h1>San Francisco (SFO) to New York (JFK), ${params.depart}</h1>
    <ul>${repeat(offers, (at) => `<li><span>SK ${100 + at}</span> <span>06:15 – 14:40</span> <b>$${300 + at}</b> <button>Select</button>`)}</ul>`,
});

/** @type {Record<string, number[][]>} */
const times = {};
for (const [column, [cards, offers]] of [[2, 5], [2000, 200]].entries()) {
  const site = await serve(pages(cards, offers));
  const agent = await connect({ files: { 'actiondex.toml': `[site.sky]\nurl = "${site.url}"\n` } });
  /** @param {string} row @param {string} tool @param {Record<string, unknown>} [given] */
  const timed = async (row, tool, given) => {
    const started = performance.now();
    const reply = await agent.call(tool, given);
    if (reply.isError) throw new Error(`${row}: ${reply.text}`);
    (times[row] ??= [[], []])[column].push(performance.now() - started);
    return reply;
  };
  for (let round = 0; round < ROUNDS; round++) {
    await timed('`run_flow`', 'run_flow', { flow: 'flight-search', site: 'sky', params });
    const page = await timed('`open`', 'open', { url: site.url });
    await timed('`index`', 'index');
    const typed = [['field "From', 'SFO'], ['field "To', 'JFK'], ['date', params.depart]];
    await timed('`act`, three fields', 'act', { actions: typed.map(([start, text]) => ({ action: 'type', number: numberOf(page, start), text })) });
    await timed('`act`, to the results', 'act', { actions: [{ action: 'click', number: numberOf(page, 'button "Search') }] });
    await timed('`extract`', 'extract', { flow: 'flight-search', params });
  }
  for (let round = 0; round < ROUNDS; round++) {
    const depart = column ? '+1d..+300d' : params.depart;
    await timed('`add_watch`', 'add_watch', { name: `watch-${round}`, site: 'sky', flow: 'flight-search', every: '1d', params: { ...params, depart } });
  }
  await agent.close();
  site.close();
}
const median = (/** @type {number[]} */ all) => all.sort((a, b) => a - b)[all.length >> 1].toFixed(0);
console.log('| Median, ms | Small | Large |\n|---|---|---|');
for (const [row, columns] of Object.entries(times)) console.log(`| ${row} | ${columns.map(median).join(' | ')} |`);
