// Prints lexicons/months.toml from the CLDR data in Node: node data/months.mjs > lexicons/months.toml
import fs from 'node:fs';

const WIDTH = 130;
const files = fs.readdirSync(new URL('../lexicons', import.meta.url));
const languages = files.flatMap((file) => /^([a-z]{2}(?:-\w+)?)\.toml$/.exec(file)?.[1] ?? []);

/** @param {string} language @param {Intl.DateTimeFormatOptions} options */
function names(language, options) {
  const format = new Intl.DateTimeFormat(language, { ...options, calendar: 'gregory', timeZone: 'UTC' });
  const parts = Array.from({ length: 12 }, (_, month) => format.formatToParts(Date.UTC(2001, month, 15))).flat();
  // Where a month is a number, its name is the sign after that.
  const named = parts.flatMap(({ type, value }, at) => (type !== 'month' ? [] : /^\d+$/.test(value) ? (parts[at + 1]?.value ?? []) : value));
  return named.map((name) => name.replace(/\d/g, '').trim().toLowerCase()).filter((name) => /\p{L}/u.test(name));
}

const styles = /** @type {const} */ (['long', 'short']).flatMap((month) => [{ month }, { month, day: /** @type {const} */ ('numeric') }]);
const all = new Set(languages.flatMap((language) => styles.flatMap((style) => names(language, style))));
const lines = [' '];
for (const item of [...all].map((name) => ` ${JSON.stringify(name)},`)) {
  if (lines[lines.length - 1].length + item.length > WIDTH) lines.push(' ');
  lines[lines.length - 1] += item;
}
console.log(`# Month names from CLDR (Unicode License v3), written by data/months.mjs.\n[terms]\nmonth = [\n${lines.join('\n')}\n]`);
