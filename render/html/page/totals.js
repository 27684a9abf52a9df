// Adds up a range, by the rules of `weft report --from --to`.
/** @import { Bar, Range } from './types.js' */
import { data } from './data.js';
import { firstAfter, isBlocked } from './bars.js';
import { DEFAULTS, memoized, state } from './state.js';

/**
 * @typedef {object} Tally
 * @property {number} ns
 * @property {number} count
 * @property {number} longest
 * @property {boolean} isBound a sum hides how its pieces make up calls, so the longest may be longer
 * @property {Bar | null} example the longest
 * @property {Set<number>} threads
 */

/** @typedef {{thread: number, life: number, switches: number, samples: number, states: number[], colors: number[]}} ThreadTally */

const blockedShapes = data.shapes.map(isBlocked);

/** For each shape, the first one that the tables list in the same row. */
export const waitOfShape = (() => {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  return data.shapes.map(({ what, site, color }, shape) => {
    const key = `${color} ${what}\n${site}`;
    if (!firsts.has(key)) firsts.set(key, shape);
    return firsts.get(key) ?? shape;
  });
})();

/** The threads that pass the filter: any of its comma-separated parts is in their name or their process's. */
export const filterParts = () =>
  state.filter
    .toLowerCase()
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean);

export const filteredThreads = memoized(
  () => [state.filter],
  () => {
    const parts = filterParts();
    return [...data.threads.keys()].filter((thread) => {
      const names = `${data.threads[thread].name}\n${data.threads[thread].process}`.toLowerCase();
      return parts.length === 0 || parts.some((part) => names.includes(part));
    });
  },
);

/** @template Key @param {Map<Key, Tally>} tallies @param {Key} key */
function tallyFor(tallies, key) {
  const known = tallies.get(key);
  if (known) return known;
  /** @type {Tally} */
  const tally = { ns: 0, count: 0, longest: 0, isBound: false, example: null, threads: new Set() };
  tallies.set(key, tally);
  return tally;
}

/** A range holds its end and not its start, unless that is the run's. @param {number} from */
function exclusiveStart(from) {
  return from === data.from ? -1 : from;
}

/** @param {ThreadTally} total @param {Range} range @param {Map<number, Tally>} byShape */
function addBars(total, [from, to], byShape) {
  const { thread } = total;
  const { key, start, end, length, count, extra } = data.bars[thread];
  let call = -1; // what the last wait's call has waited in the range
  for (let index = firstAfter(data.bars[thread], exclusiveStart(from)); index < key.length; index++) {
    if (start[index] >= to && end[index] > to) break;
    const shape = data.shapes[key[index]];
    const n = count[index] || 1;
    const ns = count[index] > 0 ? length[index] : Math.min(end[index], to) - Math.max(start[index], from);
    total.life += ns;
    total.states[shape.state] += ns;
    total.colors[shape.color] += ns;
    if (shape.switches && end[index] <= to) total.switches += n;
    if (shape.kind === '') continue;

    const tally = tallyFor(byShape, key[index]);
    const isLaterPiece = shape.continues && call >= 0;
    const waited = count[index] > 0 ? extra[index] : ns + (isLaterPiece ? call : 0);
    if (blockedShapes[key[index]]) call = count[index] > 0 ? 0 : waited;
    tally.ns += ns;
    tally.count += shape.continues ? Number(!isLaterPiece) : n;
    tally.isBound ||= shape.continues && count[index] > 0;
    tally.threads.add(thread);
    if (waited >= tally.longest) [tally.longest, tally.example] = [waited, { thread, index }];
  }
}

/** @param {ThreadTally} total @param {Range} range @param {Map<number, number>} byStack */
function addSamples(total, [from, to], byStack) {
  const samples = data.samples[total.thread];
  for (let i = firstAfter(samples, exclusiveStart(from)); i < samples.key.length && samples.end[i] <= to; i++) {
    const n = samples.count[i] || 1;
    total.samples += n;
    byStack.set(samples.key[i], (byStack.get(samples.key[i]) ?? 0) + n);
  }
}

/** Of the selected range and the threads that pass the filter. */
export const totals = memoized(
  () => [state.range, state.filter],
  () => {
    const range = state.range ?? DEFAULTS.view;
    /** @type {Map<number, Tally>} */
    const byShape = new Map();
    /** @type {Map<number, number>} */
    const samplesByStack = new Map();
    const threads = filteredThreads().map((thread) => {
      const [states, colors] = [data.states.map(() => 0), data.colors.map(() => 0)];
      const total = { thread, life: 0, switches: 0, samples: 0, states, colors };
      addBars(total, range, byShape);
      addSamples(total, range, samplesByStack);
      return total;
    });
    return { threads: threads.filter(({ life, switches }) => life + switches > 0), byShape, samplesByStack };
  },
);

/**
 * The range's waits, merged and costliest first.
 * @template Key @param {(shape: number) => Key | null} keyOf null leaves a shape out
 */
export function waitsBy(keyOf) {
  /** @type {Map<Key, Tally>} */
  const merged = new Map();
  for (const [shape, tally] of totals().byShape) {
    const key = keyOf(shape);
    if (key === null) continue;
    const sum = tallyFor(merged, key);
    sum.ns += tally.ns;
    sum.count += tally.count;
    sum.isBound ||= tally.isBound;
    for (const thread of tally.threads) sum.threads.add(thread);
    if (tally.longest >= sum.longest) [sum.longest, sum.example] = [tally.longest, tally.example];
  }
  return [...merged].map(([key, tally]) => ({ key, ...tally })).sort((a, b) => b.ns - a.ns);
}
