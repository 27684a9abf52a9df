// Turns bars into pixels. As in the pictures, a column stacks its colours in their true proportions.
/** @import { Range } from './types.js' */
import { data } from './data.js';
import { firstAfter } from './bars.js';
import { memoized, state } from './state.js';
import { waitOfShape } from './totals.js';

const THIN_DIVISOR = 3;
const HATCH_PITCH = 6;
const DIMMED_OPACITY = 56; // of 255
const N_COLORS = data.colors.length;
export const N_SLOTS = 2 * N_COLORS; // each colour, then each once more as it is dimmed

export const palette = memoized(
  () => [document.documentElement.dataset.theme],
  () => {
    const style = getComputedStyle(document.documentElement);
    const get = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
    const channels = (/** @type {string} */ hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
    const pixels = (/** @type {string[]} */ hexes) =>
      new Uint32Array(
        new Uint8Array([255, DIMMED_OPACITY].flatMap((a) => hexes.flatMap((hex) => [...channels(hex), a]))).buffer,
      );
    const fills = data.colors.map(({ name }) => get(name));
    return {
      background: get('background'),
      text: get('text'),
      muted: get('muted'),
      rule: get('rule'),
      accent: get('accent'),
      fills: pixels(fills),
      hatchings: pixels(data.colors.map(({ name, hatched }) => get(hatched ? `${name}-hatching` : name))),
      /** For text on each colour. */
      inks: fills.map(channels).map(([r, g, b]) => (0.3 * r + 0.59 * g + 0.11 * b > 132 ? '#000' : '#fff')),
    };
  },
);

/** Each shape's colour; a dimmed one if the topic lights up other waits. */
export const slotOfShape = memoized(
  () => [state.topic],
  () => {
    const { topic } = state;
    return Uint8Array.from(data.shapes, (shape, i) => {
      const isLit =
        topic?.kind === 'lock' ? shape.lock === topic.id : topic?.kind !== 'wait' || waitOfShape[i] === topic.id;
      return shape.color + (isLit ? 0 : N_COLORS);
    });
  },
);

/** How many of `threads` are in each slot, on average, for each column. @param {number[]} threads @param {Range} range @param {number} width */
export function binThreads(threads, [from, to], width) {
  const slots = slotOfShape();
  const scale = width / (to - from);
  // Changes from one column to the next at first, so that a long bar costs no more than a short one.
  const bins = new Float64Array((width + 2) * N_SLOTS);
  for (const thread of threads) {
    const { key, start, end, length, count } = data.bars[thread];
    for (let i = firstAfter(data.bars[thread], from); i < key.length && start[i] < to; i++) {
      const weight = count[i] > 0 && length[i] > 0 ? length[i] / (end[i] - start[i]) : Math.sign(length[i]);
      const left = start[i] > from ? (start[i] - from) * scale : 0;
      const right = end[i] < to ? (end[i] - from) * scale : width;
      const [first, last] = [(left | 0) * N_SLOTS + slots[key[i]], (right | 0) * N_SLOTS + slots[key[i]]];
      const before = (left - (left | 0)) * weight;
      const within = (right - (right | 0)) * weight;
      bins[first] += weight - before;
      bins[first + N_SLOTS] += before;
      bins[last] -= weight - within;
      bins[last + N_SLOTS] -= within;
    }
  }
  for (let i = N_SLOTS; i < bins.length; i++) bins[i] += bins[i - N_SLOTS];
  return bins;
}

/** The time of `threads` in each colour, over the length of `range`. @param {number[]} threads @param {Range} range */
export function colorShares(threads, range) {
  const bins = binThreads(threads, range, 1);
  return data.colors.map((_, color) => bins[color] + bins[color + N_COLORS]);
}

/**
 * @param {ImageData} image @param {number} top @param {number} height @param {Float64Array} bins
 * @param {Uint8Array} [undimmed] by column
 */
export function paintStrip(image, top, height, bins, undimmed) {
  const { width } = image;
  const { fills, hatchings } = palette();
  const pixels = new Uint32Array(image.data.buffer);
  const scales = Float64Array.from({ length: N_SLOTS }, (_, slot) =>
    data.colors[slot % N_COLORS].thin ? 1 / THIN_DIVISOR : 1,
  );
  for (let x = 0; x < width; x++) {
    let [threads, filled] = [0, 0];
    for (let slot = 0; slot < N_SLOTS; slot++) {
      threads += bins[x * N_SLOTS + slot];
      filled += bins[x * N_SLOTS + slot] * scales[slot];
    }
    const unit = height / Math.max(threads, 1);
    // Each column rounds at another level, so a colour too thin for a pixel still gets its share of them.
    let level =
      (height - filled * unit) / 2 +
      (filled * unit > height / THIN_DIVISOR + 0.01 ? 0.02 + 0.96 * ((x * 0.618034) % 1) : 0.4);
    for (let slot = 0; slot < N_SLOTS; slot++) {
      const shown = undimmed?.[x] ? slot % N_COLORS : slot;
      const next = level + bins[x * N_SLOTS + slot] * scales[slot] * unit;
      for (let y = level | 0; y < (next | 0); y++) {
        const row = top + height - 1 - y;
        if (row >= 0 && row < image.height)
          pixels[row * width + x] = (x + row) % HATCH_PITCH ? fills[shown] : hatchings[shown];
      }
      level = next;
    }
  }
}

/** @param {CanvasRenderingContext2D} context @param {ImageData} image @param {number} x */
export function drawPixels(context, image, x) {
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  context.drawImage(canvas, x, 0);
}
