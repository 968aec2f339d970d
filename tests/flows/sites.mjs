// The sites for the two examples. Each has a rival form, and keeps what it received.
import { faresFor } from '../../benches/judge/fares.mjs';
import { escape, html } from '../../benches/judge/miniwob.mjs';

const page = (title, body) => html(`<!doctype html><html lang="en-US"><title>${title}</title>
  <style>
    body { font: 16px sans-serif; max-width: 960px; margin: auto }
    header, footer { display: flex; gap: 24px; align-items: center; padding: 24px 0 }
    main form label { display: block; margin-top: 12px }
    main ul { display: grid; grid-template-columns: repeat(3, 1fr); gap: 16px; list-style: none; padding: 0 }
    footer { margin-top: 120px }
  </style>
  ${body}
  <footer><form method="post" action="/newsletter"><h2>Newsletter</h2>
    <input type="email" name="email" placeholder="Email address"> <button>Subscribe</button></form></footer>`);

/**
 * A library's log-in, which knows one account.
 * @param {{user: string, password: string}} account
 */
export function library(account) {
  const form = (error = '') => page('Sign in', `
    <header><a href="/">Riverside Library</a> <form action="/catalogue"><input name="q" placeholder="Search the catalogue"> <button>Go</button></form></header>
    <main><h1>Sign in</h1>${error && `<p role="alert">${error}</p>`}
      <form method="post" action="/session">
        <label for="a">Username or email</label> <input id="a" name="id" required>
        <label for="b">Password</label> <input id="b" name="pw" type="password" required> <a href="/reset">Forgot your password?</a>
        <label><input type="checkbox" name="keep"> Keep me signed in</label>
        <p><button>Sign in</button> <button type="button">Sign in with a passkey</button></p>
      </form>
      <p>New here? <a href="/join">Create an account</a></p></main>`);
  const loans = page('Your loans', `<header><a href="/">Riverside Library</a> <a href="/logout">Sign out</a></header>
    <main><h1>Welcome back, ${account.user}</h1><p>You have 2 books on loan.</p></main>`);
  const received = [];
  return {
    start: '/login',
    received,
    handle({ method, pathname, form: sent, headers }) {
      if (pathname === '/login') return form();
      if (pathname === '/loans') return headers.cookie === 'session=1' ? loans : form();
      if (method !== 'POST') return { status: 404, body: '' };
      received.push({ pathname, ...Object.fromEntries(sent) });
      if (sent.get('id') !== account.user || sent.get('pw') !== account.password) return form('Wrong username or password.');
      return { status: 303, headers: { location: '/loans', 'set-cookie': 'session=1; HttpOnly' }, body: '' };
    },
  };
}

const DEPARTMENTS = { '': 'All departments', bk: 'Books', el: 'Electronics', hg: 'Home & Garden', ty: 'Toys' };
const BRANDS = ['Alder', 'Birch', 'Cedar', 'Hazel', 'Larch', 'Rowan'];

/**
 * The prices that the shop shows for a query, in dollars and cents. Any wrong field gives other prices.
 * @param {{q: string, dept: string, stock?: string}} query
 * @param {number} [count]
 * @returns {string[]}
 */
export const pricesFor = ({ q, dept, stock }, count) => faresFor({ from: q, to: dept, depart: stock }, count).map((n) => (n * 7 / 100).toFixed(2));

/**
 * A shop whose pages also show amounts that are no offers. It has nothing for "unobtainium".
 * @param {{ticked?: boolean, count?: number}} [options] whether "In stock only" starts out ticked, and how many products a search finds
 */
export function shop({ ticked = false, count = BRANDS.length } = {}) {
  const header = ({ q, dept, stock }) => `<p>Free delivery on orders over $50</p>
    <header><a href="/">Corner Store</a>
      <form action="/search" role="search">
        <input type="search" name="q" placeholder="What are you looking for?" value="${escape(q)}">
        <select name="dept" aria-label="Department">${Object.entries(DEPARTMENTS).map(([key, name]) =>
          `<option value="${key}" ${key === dept ? 'selected' : ''}>${escape(name)}</option>`).join('')}</select>
        <label><input type="checkbox" name="stock" ${stock ? 'checked' : ''}> In stock only</label>
        <label><input type="checkbox" name="sale"> On sale</label>
        <button>Search</button>
      </form>
      <a href="/cart">Cart ($0.00)</a></header>`;
  const product = (q) => (price, i) => `<li><h2><a href="/p/${i}">${BRANDS[i]} ${escape(q)}</a></h2> <p>4.${i} out of 5 stars</p>
    <p>${i % 3 ? '' : `<s>$${(Number(price) + 10).toFixed(2)}</s>`} <b>$${price}</b></p> <button>Add to cart</button></li>`;
  const received = [];
  return {
    start: '/',
    received,
    handle({ pathname, search }) {
      if (pathname === '/') return page('Corner Store', `${header({ q: '', dept: '', stock: ticked })}<main><h1>Everything for every day</h1></main>`);
      if (pathname !== '/search') return { status: 404, body: '' };
      const query = Object.fromEntries(search);
      received.push(query);
      const found = query.q === 'unobtainium'
        ? `<h1>No products match “${escape(query.q)}”</h1>`
        : `<h1>${count} result${count > 1 ? 's' : ''} for “${escape(query.q)}”</h1><ul>${pricesFor(query, count).map(product(query.q)).join('')}</ul>`;
      return page('Search results', `${header(query)}<main>${found}</main>`);
    },
  };
}
