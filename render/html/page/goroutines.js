// The lanes of a Go program's goroutines, which are sampled: their pixels and their words.
/** @import { Child } from './dom.js' */
/** @import { GoLane, Range } from './types.js' */
import { data } from './data.js';
import { element, muted, swatch } from './dom.js';
import { counted, digits, percent } from './format.js';
import { N_SLOTS } from './paint.js';
import { stackList } from './stacks.js';

const IDLE = data.colors.findIndex(({ name }) => name === 'idle');

/** How many are in each colour, on average. @param {GoLane} lane @param {Range} range */
function countGoroutines({ counts }, range) {
  const [from, to] = range.map((time) => ((time - data.from) / (data.to - data.from)) * data.goroutineBins);
  return counts.map((bins) => {
    let sum = 0;
    for (let i = Math.max(Math.floor(from), 0); i < Math.min(to, bins.length); i++)
      sum += bins[i] * (Math.min(to, i + 1) - Math.max(from, i));
    return sum / (to - from);
  });
}

/**
 * As in the picture, the height stands for the most that are at work, and the idle ones fill in.
 * @param {GoLane} lane @param {Range} range @param {number} width
 */
export function binGoroutines(lane, [from, to], width) {
  const bins = new Float64Array(width * N_SLOTS);
  const step = (to - from) / width;
  for (let x = 0; x < width; x++) {
    const heights = countGoroutines(lane, [from + x * step, from + (x + 1) * step]).map((n) => n / lane.peak);
    const busy = heights.reduce((sum, height, color) => (color === IDLE ? sum : sum + height), 0);
    heights[IDLE] = Math.min(heights[IDLE], Math.max(1 - busy, 0));
    bins.set(heights, x * N_SLOTS);
  }
  return bins;
}

/** The children of a line for each colour. @param {GoLane} lane @param {Range} range @returns {Child[][]} */
export function describeGoroutines(lane, range) {
  const lines = countGoroutines(lane, range).flatMap((n, color) => {
    const number = n < 0.05 ? '<0.1' : digits(Number(n.toFixed(n < 10 ? 1 : 0)));
    return n > 0 ? [[swatch(color), `${number} ${data.colors[color].label}`]] : [];
  });
  return [...lines, [lines.length > 0 ? 'Goroutines on average, by samples.' : 'No sample has any here.']];
}

/** @param {number} id @returns {Child[]} */
export function explainGoroutines(id) {
  const { name, size, sites, nSites } = data.goroutines[id];
  return [
    element('h2', {}, `${name}: ${size}`),
    muted('Those that began in this function. The shares are of their samples in the whole run.'),
    ...sites.flatMap(({ what, color, stack, share }) => [
      element('h3', {}, swatch(color), `For ${percent(share, 1)} of its time one ${what}`),
      stack >= 0 ? stackList(stack) : muted('Its stacks are in the CPU samples.'),
    ]),
    nSites > sites.length ? muted(`The folded export has ${counted(nSites - sites.length, 'rarer place')} too.`) : null,
  ];
}
