import http from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} pathname
 * @property {URLSearchParams} search
 * @property {URLSearchParams} form
 * @property {string} body
 * @property {http.IncomingHttpHeaders} headers
 */

/** @typedef {{status?: number, type?: string, headers?: Record<string, string>, cache?: boolean, body: string | Buffer}} Reply */

/**
 * @typedef {object} Case
 * @property {object} params what the product is asked
 * @property {import('./fares.mjs').Query} query what the site should receive
 * @property {{status?: string | string[], currency?: string, fares?: number[]}} expect
 */

/**
 * @typedef {object} Site
 * @property {string} name
 * @property {string} start the path of the search page
 * @property {string} [flow] `flight-search` when left out
 * @property {(random: import('./fares.mjs').Random) => Case} makeCase
 * @property {(request: Request) => Reply | Promise<Reply>} handle
 * @property {(page: import('playwright-core').Page, testCase: Case) => Promise<number[]>} [baseline] searches, and returns the fares
 */

/**
 * Serves one site on a loopback port of its own.
 * @param {Site} site
 * @returns {Promise<{url: string, close: () => void}>}
 */
export async function serve(site) {
  const server = http.createServer(async (request, response) => {
    const url = new URL(request.url, 'http://127.0.0.1');
    const body = await text(request);
    const reply = await site.handle({
      method: request.method,
      pathname: url.pathname,
      search: url.searchParams,
      form: new URLSearchParams(body),
      headers: request.headers,
      body,
    });
    response.writeHead(reply.status ?? 200, {
      ...(reply.type && { 'content-type': reply.type }),
      'cache-control': reply.cache ? 'max-age=3600' : 'no-store',
      ...reply.headers,
    });
    response.end(reply.body);
  });
  await new Promise((ready) => server.listen(0, '127.0.0.1', ready));
  return {
    url: `http://127.0.0.1:${server.address().port}${site.start}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
