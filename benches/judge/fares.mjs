// Fares are a pure function of the query that a site *received*. The judge computes them again
// from the query that was *asked*, so any wrong field shows as wrong fares.
import { createHash, randomBytes } from 'node:crypto';

/**
 * @typedef {object} Query
 * @property {string} from IATA code
 * @property {string} to IATA code
 * @property {string} depart ISO date
 * @property {string} [return] ISO date; none means one way
 * @property {number | string} [adults]
 * @property {string} [cabin]
 */

/** @typedef {((n: number) => number) & {pick: <T>(list: T[]) => T}} Random */

const salt = randomBytes(8).toString('hex');

/**
 * Whole-unit fares for a query.
 * @param {Query} query
 * @param {number} [count]
 * @returns {number[]}
 */
export function faresFor(query, count = 6) {
  const key = [salt, query.from, query.to, query.depart, query.return ?? '', query.adults ?? 1, query.cabin ?? 'economy'];
  return Array.from({ length: count }, (_, i) => 80 + (digest([...key, i]) % 1400));
}

/**
 * A seeded generator: `random(n)` is an integer in 0..n, `random.pick(list)` an item.
 * @param {string} seed
 * @returns {Random}
 */
export function seeded(seed) {
  let calls = 0;
  const random = (n) => digest([seed, calls++]) % n;
  random.pick = (list) => list[random(list.length)];
  return random;
}

/**
 * The ISO date, in UTC, that many days from now.
 * @param {number} days
 * @returns {string}
 */
export const daysFromNow = (days) => new Date(Date.now() + days * 864e5).toISOString().slice(0, 10);

const digest = (parts) => createHash('sha256').update(parts.join('|')).digest().readUInt32BE(0);
