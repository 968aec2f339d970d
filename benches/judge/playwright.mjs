import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

/** The Chromium switch that keeps a browser on loopback, and its value. */
const RESOLVER_SWITCH = '--host-resolver-rules';
const LOOPBACK_ONLY = 'MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost';
export const LOOPBACK_SWITCH = `${RESOLVER_SWITCH}=${LOOPBACK_ONLY}`;

/** The value of `ACTIONDEX_BROWSER_ARGS`, which the product splits as a shell would. The preference does the same for Firefox. */
export const BROWSER_ARGS = `'${LOOPBACK_SWITCH}' --setpref=network.dns.disabled=true`;

/**
 * `ACTIONDEX_BROWSER`, or else the first of `chromium-headless-shell` and `chromium` on `PATH`.
 * @returns {string}
 */
export function findBrowser() {
  if (process.env.ACTIONDEX_BROWSER) return process.env.ACTIONDEX_BROWSER;
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const candidates = ['chromium-headless-shell', 'chromium'].flatMap((name) => folders.map((folder) => path.resolve(folder, name)));
  const found = candidates.find((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
  if (!found) throw new Error('no browser: install chromium-headless-shell or chromium, or set ACTIONDEX_BROWSER');
  return found;
}

/**
 * Loads playwright-core, outside the timed part. Returns a function that starts a browser which resolves loopback names only.
 * @returns {() => Promise<import('playwright-core').Browser>}
 */
export function loadPlaywright() {
  const { chromium } = createRequire(import.meta.url)('playwright-core');
  const executablePath = findBrowser();
  return () => chromium.launch({ executablePath, args: [LOOPBACK_SWITCH] });
}
