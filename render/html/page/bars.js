// Finds bars and samples by their time, and follows wake-ups.
/** @import { Bar, Range, Series, Shape } from './types.js' */
import { data } from './data.js';
import { clamp } from './format.js';

const MAX_SAMPLES_READ = 200; // of one bar; more are taken at even steps

/** The first entry that ends after `time`. @param {Series} series @param {number} time */
export function firstAfter({ end }, time) {
  let [low, high] = [0, end.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (end[middle] > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {number} thread @param {number} time @returns {Bar | null} */
export function barAt(thread, time) {
  const series = data.bars[thread];
  const index = firstAfter(series, time);
  return index < series.key.length && series.start[index] <= time ? { thread, index } : null;
}

/** @param {Bar} bar */
export function shapeOf({ thread, index }) {
  return data.shapes[data.bars[thread].key[index]];
}

/** @param {Bar} bar @returns {Range} */
export function extentOf({ thread, index }) {
  return [data.bars[thread].start[index], data.bars[thread].end[index]];
}

/** @param {Bar} bar */
export function isSum({ thread, index }) {
  return data.bars[thread].count[index] > 0;
}

/** @param {Shape} shape */
export function isRun(shape) {
  return data.states[shape.state].name === 'running';
}

/** A wait for anything but a CPU. @param {Shape} shape */
export function isBlocked(shape) {
  return shape.kind !== '' && data.states[shape.state].name !== 'ready';
}

/** Who ended the wait, and when it acted. @param {Bar} bar */
export function wakeOf(bar) {
  const { who, start, end, extra } = data.bars[bar.thread];
  if (!isBlocked(shapeOf(bar)) || who[bar.index] === 0) return null;
  return { thread: who[bar.index] - 1, time: Math.max(end[bar.index] - extra[bar.index], start[bar.index]) };
}

/** The thread that has what a wait that never ended is for, or -1. @param {Bar} bar */
export function ownerOf(bar) {
  const { owner, ownedSince } = data.threads[bar.thread];
  const first = owner >= 0 ? barAt(bar.thread, Math.max(ownedSince, data.from)) : null;
  const [shape, stuck] = [shapeOf(bar), first && shapeOf(first)];
  // A thread that is killed may wait for something else as it exits.
  const isSame = shape.kind === stuck?.kind && shape.stack === stuck.stack;
  return isSame && isBlocked(shape) && !isSum(bar) && extentOf(bar)[1] > ownedSince ? owner : -1;
}

/** What the waker was doing as it ended the wait, or the owner while it lasted. @param {Bar} bar */
export function barBehind(bar) {
  const owner = ownerOf(bar);
  const [start, end] = extentOf(bar);
  // Not at the wait's end, by when both may have been killed.
  const middle = (clamp(data.threads[owner]?.ownedSince ?? 0, start, end) + end) / 2;
  const wake = owner >= 0 ? { thread: owner, time: middle } : wakeOf(bar);
  if (!wake) return null;
  const series = data.bars[wake.thread];
  const index = Math.min(firstAfter(series, wake.time - 1), series.key.length - 1);
  return index >= 0 ? { thread: wake.thread, index } : null;
}

/** The thread's last wait before `bar`, unless a sum hides it. @param {Bar} bar */
export function waitBefore({ thread, index }) {
  for (let i = index - 1; i >= 0 && !isSum({ thread, index: i }); i--) {
    if (isBlocked(shapeOf({ thread, index: i }))) return { thread, index: i };
  }
  return null;
}

/** The stack of the commonest call site among a bar's samples. @param {Bar} bar */
export function sampledIn(bar) {
  const samples = data.samples[bar.thread];
  const [first, last] = extentOf(bar).map((time) => firstAfter(samples, time));
  /** @type {Map<string, number>} */
  const counts = new Map();
  let [stack, most] = [-1, 0];
  for (let i = first; i < last; i += Math.ceil((last - first) / MAX_SAMPLES_READ)) {
    const { site } = data.stacks[samples.key[i]];
    const n = (counts.get(site) ?? 0) + 1;
    counts.set(site, n);
    if (n > most && samples.count[i] === 0) [stack, most] = [samples.key[i], n];
  }
  return stack;
}

/** The step of sums that `time` lies strictly inside. @param {number} time */
export function stepAround(time) {
  return data.steps.find(([from, to]) => from < time && time < to);
}
