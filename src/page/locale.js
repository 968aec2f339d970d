// Reads from the browser's CLDR data how a language writes dates and money.

/** @param {{language: string, currencies: string[], countries: string[]}} request */
function describeLocale({ language, currencies, countries }) {
  let own = new Intl.Locale('en');
  try {
    own = new Intl.Locale(language.replaceAll('_', '-'));
  } catch {
    // Pages declare all sorts of things as their language; those count as English with no region.
  }
  const tags = [...new Set([own.baseName, 'en'])];
  /** @param {string} tag @param {Intl.DateTimeFormatOptions} options */
  const dates = (tag, options) => new Intl.DateTimeFormat(tag, { ...options, calendar: 'gregory', timeZone: 'UTC' });

  // Some languages inflect a month's name after a day's number.
  const formats = tags.flatMap((tag) =>
    /** @type {const} */ (['long', 'short']).flatMap((month) => [dates(tag, { month }), dates(tag, { month, day: 'numeric' })]),
  );
  const months = Array.from({ length: 12 }, (_, month) =>
    formats.flatMap((format) => partsOf(format.formatToParts(Date.UTC(2001, month, 15)), 'month')),
  );
  const weekdays = tags.flatMap((tag) =>
    /** @type {const} */ (['long', 'short']).flatMap((weekday) => {
      const format = dates(tag, { weekday });
      return Array.from({ length: 7 }, (_, day) => format.format(Date.UTC(2001, 0, 1 + day)));
    }),
  );
  const numeric = dates(tags[0], {}).formatToParts(0);
  const [separator] = partsOf(numeric, 'literal');
  const order = numeric.map(({ type }) => type).filter((type) => type !== 'literal');

  /** @param {string} tag @param {string} currency @param {'symbol' | 'narrowSymbol'} currencyDisplay */
  const sign = (tag, currency, currencyDisplay) =>
    partsOf(new Intl.NumberFormat(tag, { style: 'currency', currency, currencyDisplay }).formatToParts(1), 'currency')[0].replace(/[\u200e\u200f\u061c]/g, '');
  const signs = currencies.map((code) => ({
    code,
    own: sign(tags[0], code, 'symbol'),
    english: sign('en', code, 'symbol'),
    narrow: sign('en', code, 'narrowSymbol'),
  }));
  const [decimal] = partsOf(new Intl.NumberFormat(tags[0], { numberingSystem: 'latn' }).formatToParts(0.5), 'decimal');
  const regions = new Intl.DisplayNames(tags, { type: 'region' });
  const countryNames = Object.fromEntries(countries.map((code) => [code, regions.of(code)]));
  return { countries: countryNames, language: own.language, region: own.region, likelyRegion: own.maximize().region, months, weekdays, order, separator, decimal, signs };
}

/** @param {{type: string, value: string}[]} parts @param {string} wanted */
function partsOf(parts, wanted) {
  return parts.filter(({ type }) => type === wanted).map(({ value }) => value);
}
