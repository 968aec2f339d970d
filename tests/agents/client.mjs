// `actiondex mcp` as the official SDK's client starts it, and pages on loopback for it to open.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { BROWSER_ARGS, findBrowser } from '../../benches/judge/playwright.mjs';

export const BIN = path.resolve(process.env.ACTIONDEX_BIN || 'target/release/actiondex');

/** @typedef {{text: string, isError: boolean, json: any, parts: string[]}} Reply */

/**
 * A server in a state folder of its own, which is also its working folder.
 * @param {{flags?: string[], files?: Record<string, string>}} [options]
 */
export async function connect({ flags = [], files = {} } = {}) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'agents-'));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(home, name), text);
  const env = { ACTIONDEX_HOME: home, ACTIONDEX_BROWSER: findBrowser(), ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS };
  const client = new Client({ name: 'actiondex-tests', version: '0' });
  const transport = new StdioClientTransport({ command: BIN, args: ['mcp', ...flags], env, cwd: home });
  await client.connect(transport);
  return {
    client,
    transport,
    home,
    env,
    /** @param {string} name @param {Record<string, unknown>} [given] @returns {Promise<Reply>} */
    async call(name, given = {}) {
      const result = await client.callTool({ name, arguments: given });
      const parts = /** @type {{text: string}[]} */ (result.content).map(({ text }) => text);
      return { text: parts[0], parts, isError: Boolean(result.isError), json: result.structuredContent };
    },
    async close() {
      await client.close();
      fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/**
 * Serves pages by their path, and keeps the address of each request.
 * @param {Record<string, string | Buffer | ((url: URL, response: http.ServerResponse) => string | void)>} pages
 */
export async function serve(pages) {
  /** @type {string[]} */
  const requests = [];
  const server = http.createServer((request, response) => {
    const url = new URL(request.url ?? '', 'http://localhost');
    if (url.pathname !== '/favicon.ico') requests.push(url.pathname + url.search);
    response.setHeader('content-type', 'text/html; charset=utf-8');
    const page = pages[url.pathname];
    response.statusCode = page === undefined ? 404 : 200;
    response.end((typeof page === 'function' ? page(url, response) : page) ?? '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}/`, requests, close: () => void server.close().closeAllConnections() };
}

/**
 * The number of the first line of a listing that goes on like this.
 * @param {Reply} listing @param {string | RegExp} start
 */
export function numberOf({ text }, start) {
  const items = text.split('\n').map((line) => /^(\d+) (.*)/.exec(line));
  const found = items.find((item) => item && (typeof start === 'string' ? item[2].startsWith(start) : start.test(item[2])));
  if (!found) throw new Error(`no ${start} in:\n${text}`);
  return Number(found[1]);
}
