// Form tasks of the `miniwob` package. Each has a DAG and a lexicon in miniwob/<task>/.
import { asset, html, read, toIso } from '../../benches/judge/miniwob.mjs';

const logIn = /username "(?<user>.+)" and the password "(?<password>.+)" into/;
const movie = /Search for (?<genre>.+) movies directed by (?<director>.+) from year (?<year>\d+)/;

/**
 * `instruction` names the parameters in what the page asks for. `seeds` are 1, 2 and 3 unless given.
 */
export const TASKS = [
  { name: 'enter-password', instruction: /password "(?<password>.+)" into/ },
  { name: 'login-user', instruction: logIn },
  // The popup opens on the user name with seed 6, on the password with 13, and not at all with 1.
  { name: 'login-user-popup', instruction: logIn, seeds: [1, 6, 13] },
  { name: 'choose-list', instruction: /Select (?<item>.+) from the list/ },
  { name: 'enter-date', instruction: /Enter (?<date>\S+) as the date/ },
  { name: 'choose-date', instruction: /Select (?<date>\S+) as the date/ },
  { name: 'multi-layouts', instruction: movie, seeds: [1, 2, 3, 4, 5] }, // one for each layout
  { name: 'multi-orderings', instruction: movie },
];

/** Runs after the page's own `onload`. The report is synchronous, so it has arrived before the click returns. */
const episode = (seed) => `<script>
  addEventListener('load', () => {
    const end = core.endEpisode;
    core.endEpisode = (...args) => {
      end(...args);
      const request = new XMLHttpRequest();
      request.open('POST', '/reward', false);
      request.send(WOB_RAW_REWARD_GLOBAL);
    };
    core.EPISODE_MAX_TIME = 600000;
    Math.seedrandom(${JSON.stringify(String(seed))});
    core.startEpisodeReal();
  });
</script>`;

/**
 * A task's own page, with one seeded episode under way. `rewards` are the raw rewards that it has reported.
 * @param {string} name
 * @param {number | string} seed
 */
export function taskSite(name, seed) {
  const start = `/miniwob/${name}.html`;
  const rewards = [];
  return {
    start,
    rewards,
    handle({ pathname, body }) {
      if (pathname === start) return html(read(start).replace('</head>', () => `${episode(seed)}</head>`));
      if (pathname !== '/reward') return asset(pathname);
      rewards.push(Number(body));
      return { status: 204, body: '' };
    },
  };
}

/**
 * The parameters that the page asks for. The browser is closed again before the product starts its own.
 * @param {() => Promise<import('playwright-core').Browser>} launch
 * @param {string} url
 * @param {RegExp} instruction
 * @returns {Promise<Record<string, string>>}
 */
export async function readParams(launch, url, instruction) {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.goto(url);
    const asked = await page.locator('#query:not(:empty)').textContent();
    const params = instruction.exec(asked)?.groups;
    if (!params) throw new Error(`${instruction} does not match "${asked}"`);
    return { ...params, ...(params.date && { date: toIso(params.date) }) };
  } finally {
    await browser.close();
  }
}
