// When each thread held a lock. As in the lock's own figures, a waiter waits for whoever releases the lock next.
/** @import { Bar } from './types.js' */
import { data } from './data.js';
import { wakeOf } from './bars.js';

/** @typedef {{from: number, to: number, wait: Bar}} Hold the wait is the one that its release ended */

/** @type {Map<number, Map<number, Hold[]>>} */
const holdsByLock = new Map();

/** @param {number} lock */
function findReleases(lock) {
  const isRelease = data.shapes.map((shape) => shape.lock === lock && shape.releases);
  const releases = [];
  for (const [thread, { key, start }] of data.bars.entries()) {
    for (let index = 0; index < key.length; index++) {
      const wake = isRelease[key[index]] ? wakeOf({ thread, index }) : null;
      if (wake) releases.push({ holder: wake.thread, from: start[index], to: wake.time, wait: { thread, index } });
    }
  }
  return releases.sort((a, b) => a.to - b.to);
}

/** @param {number} lock */
function findHolds(lock) {
  /** @type {Map<number, Hold[]>} */
  const byHolder = new Map();
  let released = data.from;
  let step = 0;
  for (const hold of data.locks[lock].inTurns ? findReleases(lock) : []) {
    // Sums hide releases, so no hold is known to reach into them.
    for (; step < data.steps.length && data.steps[step][0] < hold.to; step++) {
      released = Math.max(released, data.steps[step][1]);
    }
    hold.from = Math.max(hold.from, released);
    released = Math.max(released, hold.to);
    if (!byHolder.has(hold.holder)) byHolder.set(hold.holder, []);
    if (hold.from < hold.to) byHolder.get(hold.holder)?.push(hold);
  }
  return byHolder;
}

/** Those that overlap the range, in order. @param {number} lock @param {number} thread @param {number} from @param {number} to */
export function holdsOf(lock, thread, from, to) {
  if (lock < 0) return [];
  if (!holdsByLock.has(lock)) holdsByLock.set(lock, findHolds(lock));
  return (
    holdsByLock
      .get(lock)
      ?.get(thread)
      ?.filter((hold) => hold.to > from && hold.from < to) ?? []
  );
}
