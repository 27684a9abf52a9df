// Groups, folds and sorts the threads into rows, below those of any goroutines.
import { data } from './data.js';
import { digits } from './format.js';
import { memoized, state } from './state.js';
import { filteredThreads, filterParts } from './totals.js';

const MAX_UNFOLDED = 24; // a larger group would push the others out of sight

/**
 * @typedef {object} Row
 * @property {string} key
 * @property {string} label
 * @property {number[]} threads
 * @property {'goroutines' | 'thread' | 'member' | 'open' | 'folded'} kind the last two stand for a group
 * @property {number} group by its first thread; for goroutines, their lane
 * @property {boolean} isCulprit
 */

const collator = new Intl.Collator('en', { numeric: true });

/** The finding that the lanes are sorted and marked by. */
const leadingFinding = () => data.findings[state.topic?.kind === 'finding' ? state.topic.id : 0];

/** @param {Set<number>} culprits @returns {(a: number, b: number) => number} */
function threadOrder(culprits) {
  const { threads } = data;
  const involved = new Set(leadingFinding()?.threads);
  const rank = (/** @type {number} */ t) => (culprits.has(t) ? 0 : involved.has(t) ? 1 : threads[t].idle ? 3 : 2);
  switch (state.sort) {
    case 'name':
      return (a, b) => collator.compare(threads[a].name, threads[b].name);
    case 'work':
      return (a, b) => threads[b].working - threads[a].working;
    case 'start':
      return (a, b) => a - b;
    default:
      return (a, b) => rank(a) - rank(b);
  }
}

/** In the order of their first members. A culprit keeps a row of its own among roles, unless there are many. */
function findGroups(/** @type {Set<number>} */ culprits) {
  /** @type {Map<string | number, {label: string, threads: number[], isIdle: boolean}>} */
  const groups = new Map();
  for (const thread of filteredThreads().toSorted(threadOrder(culprits))) {
    const { role, process, idle } = data.threads[thread];
    const byRole = state.group === 'role';
    const isAlone = state.group === 'none' || (byRole && culprits.has(thread) && culprits.size <= MAX_UNFOLDED);
    const isIdle = byRole && idle && state.filter === '';
    const label = isIdle ? 'idle' : byRole ? role : process;
    const key = isAlone ? thread : `${isIdle} ${label}`;
    if (!groups.has(key)) groups.set(key, { label, threads: [], isIdle });
    groups.get(key)?.threads.push(thread);
  }
  return groups.values();
}

/** A filter also finds those that the picture has no room for. @returns {Row[]} */
function findGoroutineRows() {
  const parts = filterParts();
  return data.goroutines.flatMap(({ name, mean, shown, culprit }, group) => {
    const matches = parts.some((part) => `goroutines ${name}`.toLowerCase().includes(part));
    const label = `go ${name}${mean >= 1.5 ? ` ×${digits(Math.round(mean))}` : ''}`;
    if (parts.length > 0 ? !matches : !shown) return [];
    return [{ key: `goroutines ${group}`, label, threads: [], kind: 'goroutines', group, isCulprit: culprit }];
  });
}

function layOutRows() {
  const culprits = new Set(leadingFinding()?.culprits);
  const list = findGoroutineRows();
  for (const { label, threads, isIdle } of findGroups(culprits)) {
    const group = threads.reduce((a, b) => Math.min(a, b));
    const isGroup = threads.length > 1;
    const isFolded = isGroup && (isIdle || threads.length > MAX_UNFOLDED) !== state.toggled.includes(group);
    if (isGroup) {
      const { role, exactRole } = data.threads[group];
      const isAlike = label === role && threads.every((thread) => data.threads[thread].exactRole === exactRole);
      const text = `${isAlike ? exactRole : label} ×${digits(threads.length)}`;
      list.push({
        key: `group ${group}`,
        label: text,
        threads,
        kind: isFolded ? 'folded' : 'open',
        group,
        isCulprit: false,
      });
    }
    for (const thread of isFolded ? [] : threads) {
      const [kind, isCulprit] = [/** @type {Row['kind']} */ (isGroup ? 'member' : 'thread'), culprits.has(thread)];
      list.push({
        key: `thread ${thread}`,
        label: data.threads[thread].name,
        threads: [thread],
        kind,
        group,
        isCulprit,
      });
    }
  }
  /** A thread's own row comes after its group's, and so wins. @type {Map<number, number>} */
  const placeOfThread = new Map();
  for (const [place, row] of list.entries()) for (const thread of row.threads) placeOfThread.set(thread, place);
  return { list, placeOfThread };
}

export const rows = memoized(
  () => [state.filter, state.group, state.sort, state.toggled, leadingFinding()],
  layOutRows,
);

/** @param {Row} row */
export function isThreadRow(row) {
  return row.kind === 'thread' || row.kind === 'member';
}

/** @param {Row} row */
export function isGroupRow(row) {
  return row.kind === 'open' || row.kind === 'folded';
}
