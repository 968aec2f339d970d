#!/usr/bin/env node
// Runs a command with ACTIONDEX_BROWSER set to a browser of some kind, which is started on loopback and ended afterwards.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { BROWSER_ARGS, LOOPBACK_SWITCH } from '../benches/judge/playwright.mjs';

const [kind, program, ...args] = process.argv.slice(2);
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'browser-'));
process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

/**
 * Starts a server, and returns the port that its log names.
 * @param {string} server @param {string[]} switches @param {RegExp} announcement
 * @returns {Promise<string>}
 */
function start(server, switches, announcement) {
  const child = spawn(server, switches, { detached: true, env: { ...process.env, TMPDIR: folder } });
  return new Promise((resolve, reject) => {
    child.on('spawn', () => process.prependListener('exit', () => child.exitCode ?? process.kill(-child.pid, 'SIGKILL')));
    child.on('error', reject).on('exit', () => reject(new Error(`${server} exited`)));
    for (const log of [child.stdout, child.stderr]) {
      log.on('data', (text) => announcement.test(text) && resolve(announcement.exec(text)[1]));
    }
  });
}

const CHROMIUM = [
  ...['--headless', '--disable-gpu', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  ...[LOOPBACK_SWITCH, `--user-data-dir=${folder}`, '--remote-debugging-port=0', 'about:blank'],
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
];

/** @type {Record<string, () => Promise<string>>} */
const kinds = {
  firefox: async () => 'firefox-esr',
  chromedriver: async () => `webdriver+http://127.0.0.1:${await start('chromedriver', ['--port=0'], /successfully on port (\d+)/)}`,
  classic: async () => `${await kinds.chromedriver()}?webSocketUrl=false`,
  attached: async () => `http://127.0.0.1:${await start('chromium', CHROMIUM, /listening on ws:\/\/127\.0\.0\.1:(\d+)/)}`,
};
if (!kinds[kind] || !program) throw new Error(`usage: with-browser.mjs ${Object.keys(kinds).join('|')} COMMAND...`);

const env = { ...process.env, ACTIONDEX_BROWSER: await kinds[kind](), ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS };
const [code] = await once(spawn(program, args, { env, stdio: 'inherit' }), 'exit');
process.exit(code ?? 1);
