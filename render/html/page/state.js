// What the reader has chosen. Everything on the page follows from it.
/** @import { Bar, Range, Topic } from './types.js' */
import { data } from './data.js';
import { shapeOf } from './bars.js';

export const CHOICES = /** @type {const} */ ({
  group: ['role', 'process', 'none'],
  sort: ['finding', 'start', 'name', 'work'],
  tab: ['waits', 'locks', 'threads', 'functions', 'flame', 'report', 'picture'],
  flame: ['running', 'waiting', 'all'],
});

/**
 * @typedef {object} State
 * @property {Range} view
 * @property {Range | null} range that the tables cover, if not the whole run
 * @property {Topic | null} topic
 * @property {Bar | null} bar
 * @property {Bar | null} via the wait from which the reader jumped to `bar`
 * @property {string} cursor the key of the row that the keyboard is on
 * @property {string} filter
 * @property {number[]} toggled the groups, by their first thread, that are not folded as at first
 * @property {number[]} root the functions from the flame graph's root to the one that fills its width
 * @property {typeof CHOICES.group[number]} group
 * @property {typeof CHOICES.sort[number]} sort
 * @property {typeof CHOICES.tab[number]} tab
 * @property {typeof CHOICES.flame[number]} flame
 */

/** @type {Readonly<State>} */
export const DEFAULTS = {
  view: [data.from, data.to],
  range: null,
  topic: null,
  bar: null,
  via: null,
  cursor: '',
  filter: '',
  toggled: [],
  root: [],
  group: 'role',
  sort: 'finding',
  tab: 'waits',
  flame: 'running',
};

/** @type {Readonly<State>} */
export const state = { ...DEFAULTS };

/** @type {(() => void)[]} */
const observers = [];
let isRefreshDue = false;

/** A function that calls `compute` only when one of its `inputs` has changed. @template T @param {() => unknown[]} inputs @param {() => T} compute */
export function memoized(inputs, compute) {
  /** @type {{inputs: unknown[], value: T} | undefined} */
  let last;
  return () => {
    const now = inputs();
    if (!last?.inputs.every((input, i) => input === now[i])) last = { inputs: now, value: compute() };
    return last.value;
  };
}

/** @param {() => void} observer runs in the next frame after each update */
export function observe(observer) {
  observers.push(observer);
}

/** @param {Partial<State>} changes */
export function update(changes) {
  Object.assign(state, changes);
  if (isRefreshDue) return;
  isRefreshDue = true;
  requestAnimationFrame(() => {
    isRefreshDue = false;
    for (const observer of observers) observer();
  });
}

/** The lock whose holders are framed, or -1. */
export function framedLock() {
  const { topic, bar, via } = state;
  if (topic?.kind === 'lock') return topic.id;
  const waitedFor = [bar, via].map((wait) => (wait ? shapeOf(wait).lock : -1)).find((lock) => lock >= 0);
  return waitedFor ?? (topic?.kind === 'finding' ? data.findings[topic.id].lock : -1);
}
