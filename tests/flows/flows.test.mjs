// Forms that have nothing to do with travel, driven by a DAG file and a lexicon alone.
//   ACTIONDEX_BIN=target/debug/actiondex node --test tests/flows/flows.test.mjs
// One file, so that one browser runs at a time.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadPlaywright } from '../../benches/judge/playwright.mjs';
import { serve } from '../../benches/judge/serve.mjs';
import { readParams, TASKS, taskSite } from './miniwob.mjs';
import { run } from './run.mjs';
import { library, pricesFor, shop } from './sites.mjs';

/** Serves a site until the test ends, and returns its address. */
async function open(t, site) {
  const server = await serve(site);
  t.after(server.close);
  return server.url;
}

describe('examples/log-in', () => {
  const account = { user: 'ada', password: 'Zq7xv "horse" & Kw9pj' };

  /** Logs in, and checks that the site got this password once and that nothing else shows it. */
  async function logIn(t, password, options) {
    const site = library(account);
    const ran = await run('examples/log-in', await open(t, site), { user: account.user, password }, options);
    assert.deepEqual(site.received, [{ pathname: '/session', id: account.user, pw: password }], ran.log);
    assert.ok(ran.result.trace?.length, `no trace was kept: ${ran.log}`);
    for (const [where, text] of Object.entries({ output: ran.output, ...ran.files })) {
      // Its ends read the same in JSON, in a URL and in HTML.
      assert.doesNotMatch(text, /Zq7xv|Kw9pj/i, `the password is in ${where}`);
    }
    return ran;
  }

  test('the right password is ok', async (t) => {
    const { code, result, log } = await logIn(t, account.password);
    assert.deepEqual([result.status, code], ['ok', 0], log);
  });

  test('the password can come on standard input', async (t) => {
    const { code, result, log } = await logIn(t, account.password, { batch: true });
    assert.deepEqual([result.status, code], ['ok', 0], log);
  });

  test('a wrong password is not ok', async (t) => {
    const { code, result, log } = await logIn(t, 'Zq7xv "mule" & Kw9pj');
    assert.deepEqual([result.status, code], ['needs_review', 3], log);
  });
});

describe('examples/shop-search', () => {
  const cases = [
    { params: { query: 'desk lamp', category: 'garden' }, dept: 'hg' },
    { params: { query: 'desk lamp', category: 'electronics' }, dept: 'el' },
    { params: { query: 'café & crème', category: 'books' }, dept: 'bk', ticked: true },
    { params: { query: 'kite' }, dept: '' },
  ];
  for (const { params, dept, ticked } of cases) {
    test(`reads the prices for ${Object.values(params).join(' in ')}${ticked ? ', with the box ticked already' : ''}`, async (t) => {
      const site = shop({ ticked });
      const { result, log } = await run('examples/shop-search', await open(t, site), params);
      const query = { q: params.query, dept, stock: 'on' };
      assert.equal(result.status, 'ok', log);
      assert.deepEqual(site.received, [query], log);
      const offers = result.offers.map(({ amount, currency }) => `${amount} ${currency}`);
      assert.deepEqual(offers.sort(), pricesFor(query).map((price) => `${price} USD`).sort(), log);
    });
  }

  test('reads a single product', async (t) => {
    const { result, log } = await run('examples/shop-search', await open(t, shop({ count: 1 })), { query: 'kite' });
    assert.deepEqual(result.offers.map(({ amount }) => amount), pricesFor({ q: 'kite', dept: '', stock: 'on' }, 1), log);
  });

  test('an empty search is no_results', async (t) => {
    const { result, log } = await run('examples/shop-search', await open(t, shop()), { query: 'unobtainium' });
    assert.equal(result.status, 'no_results', log);
  });
});

describe('miniwob', () => {
  const launch = loadPlaywright();
  for (const { name, instruction, seeds = [1, 2, 3] } of TASKS) {
    for (const seed of seeds) {
      test(`${name}, seed ${seed}`, async (t) => {
        const site = taskSite(name, seed);
        const url = await open(t, site);
        const { result, log } = await run(`tests/flows/miniwob/${name}`, url, await readParams(launch, url, instruction));
        assert.deepEqual(site.rewards, [1], log);
        assert.equal(result.status, 'ok', log);
      });
    }
  }
});
