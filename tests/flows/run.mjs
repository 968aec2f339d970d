// Runs the binary as a user would: a DAG file, a lexicon, flags, and an empty state folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { BROWSER_ARGS, findBrowser } from '../../benches/judge/playwright.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const BIN = path.resolve(process.env.ACTIONDEX_BIN || path.join(ROOT, 'target/debug/actiondex'));

/** The files that a run wrote, by path. */
function filesIn(folder) {
  const paths = fs.readdirSync(folder, { recursive: true }).map((name) => path.join(folder, name));
  const files = paths.filter((file) => fs.lstatSync(file).isFile());
  return Object.fromEntries(files.map((file) => [file, fs.readFileSync(file, 'utf8')]));
}

/**
 * @param {string} folder holds `flow.toml` and `lexicon.toml`; from the repository's root
 * @param {string} url
 * @param {Record<string, string>} params
 * @param {{batch?: boolean}} [options] `batch` gives the parameters on standard input instead of as flags
 * @returns {Promise<{code: number, result: any, output: string, files: Record<string, string>, log: string}>} `log` is the command and its `output`
 */
export async function run(folder, url, params, { batch = false } = {}) {
  const given = batch ? ['--batch', '-'] : Object.entries(params).flatMap(([name, value]) => [`--${name}`, value]);
  const args = ['run', `${folder}/flow.toml`, '--lexicon', `${folder}/lexicon.toml`, '--url', url, ...given, '--json', '--trace'];
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'flows-'));
  try {
    const child = spawn(BIN, args, {
      cwd: ROOT,
      env: { ...process.env, ACTIONDEX_HOME: home, ACTIONDEX_BROWSER: findBrowser(), ACTIONDEX_BROWSER_ARGS: BROWSER_ARGS },
      stdio: [batch ? 'pipe' : 'ignore', 'pipe', 'pipe'],
    });
    child.stdin?.end(`${JSON.stringify(params)}\n`);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    const output = stdout + stderr;
    return { code, result: JSON.parse(stdout || '{}'), output, files: filesIn(home), log: `actiondex ${args.join(' ')}\n${output}` };
  } finally {
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}
