// What a run costs: the CPU time and the memory of this process's descendants, sampled from /proc.
import fs from 'node:fs';

const SAMPLE_MS = 100;
/** Reading a process's memory map takes milliseconds, so only every so many samples do. */
const SAMPLES_PER_WEIGHING = 5;
const TICKS_PER_SECOND = 100;

/** Empty for a process that has just ended. @param {string} file */
function read(file) {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** @param {string} pid @returns {string[]} */
function descendants(pid) {
  let threads;
  try {
    threads = fs.readdirSync(`/proc/${pid}/task`);
  } catch {
    return [];
  }
  const children = threads.flatMap((thread) => read(`/proc/${pid}/task/${thread}/children`).split(' ').filter(Boolean));
  return children.flatMap((child) => [child, ...descendants(child)]);
}

/**
 * Starts measuring. The CPU time includes this process's own, which serves the site and runs Playwright, less the sampling.
 * The memory is the descendants' proportional set size at its peak.
 * @returns {() => {cpuSeconds: number, peakMb: number}} stops, and gives the totals
 */
export function meter() {
  const ownSeconds = () => (({ user, system }) => (user + system) / 1e6)(process.cpuUsage());
  const before = new Set(descendants('self'));
  /** @type {Map<string, number>} */
  const ticks = new Map();
  let [own, peakKb, samples] = [-ownSeconds(), 0, 0];
  const timer = setInterval(() => {
    own += ownSeconds();
    const pids = descendants('self').filter((pid) => !before.has(pid));
    for (const pid of pids) {
      const [user, system] = read(`/proc/${pid}/stat`).split(') ').at(-1).split(' ').slice(11, 13).map(Number);
      if (user + system) ticks.set(pid, user + system);
    }
    if (++samples % SAMPLES_PER_WEIGHING === 0) {
      const kilobytes = pids.map((pid) => Number(/^Pss: +(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0));
      peakKb = Math.max(peakKb, sum(kilobytes));
    }
    own -= ownSeconds();
  }, SAMPLE_MS);
  return () => {
    clearInterval(timer);
    return { cpuSeconds: own + ownSeconds() + sum([...ticks.values()]) / TICKS_PER_SECOND, peakMb: peakKb / 1024 };
  };
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((all, each) => all + each, 0);

/** @param {number[]} numbers */
export const geometricMean = (numbers) => Math.exp(sum(numbers.map(Math.log)) / numbers.length);

/** The time that at least one of the spans covers. @param {[number, number][]} spans */
export function covered(spans) {
  let [total, reached] = [0, -Infinity];
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total;
}
