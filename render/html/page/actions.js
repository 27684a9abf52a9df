// What the reader can do, by whatever key, button or gesture.
/** @import { Bar, Range, Topic } from './types.js' */
/** @import { Row } from './rows.js' */
/** @import { State } from './state.js' */
import { data } from './data.js';
import { barAt, barBehind, extentOf, isBlocked, ownerOf, shapeOf, stepAround, waitBefore } from './bars.js';
import { clamp } from './format.js';
import { isGroupRow, rows } from './rows.js';
import { state, update } from './state.js';

const MIN_VIEW_NS = 200;
const MIN_BAR_SHARE = 1 / 500; // of the view, for a bar that the reader is led to
const MAX_OFF_CENTRE = 0.45; // of the view, for the wake-up that the reader is led to

/** Where each jump began. @type {Pick<State, 'bar' | 'via' | 'view'>[]} */
const trail = [];

/** @param {number} from @param {number} to */
export function setView(from, to) {
  const length = Math.min(Math.max(to - from, MIN_VIEW_NS), data.to - data.from);
  const start = clamp((from + to - length) / 2, data.from, data.to - length);
  update({ view: [start, start + length] });
}

/** @param {number} factor below 1 to zoom in @param {number} [anchor] the time that stays in place */
export function zoom(factor, anchor) {
  const [from, to] = state.view;
  const fixed = anchor ?? pointOfInterest();
  const scale = Math.max(factor, MIN_VIEW_NS / (to - from));
  setView(fixed - (fixed - from) * scale, fixed + (to - fixed) * scale);
}

/** @param {number} share of the view's length */
export function pan(share) {
  const [from, to] = state.view;
  setView(from + (to - from) * share, to + (to - from) * share);
}

/** The middle of what is visible of the selected bar, or else of the view. */
function pointOfInterest() {
  const [from, to] = state.view;
  const [start, end] = state.bar ? extentOf(state.bar) : state.view;
  return end < from || start > to ? (from + to) / 2 : (Math.max(start, from) + Math.min(end, to)) / 2;
}

export function zoomToSelection() {
  const [from, to] = state.bar ? extentOf(state.bar) : (state.range ?? state.view);
  const margin = state.bar ? (to - from) / 2 : 0;
  setView(from - margin, to + margin);
}

/** An end within a step of sums moves out to the step's, so that the figures stay exact. @param {Range} ends @returns {Range | null} */
export function exactRange(ends) {
  const [from, to] = ends.map((time) => clamp(Math.round(time), data.from, data.to)).sort((a, b) => a - b);
  return from < to ? [stepAround(from)?.[0] ?? from, stepAround(to)?.[1] ?? to] : null;
}

/** @param {Row} row */
export function toggleGroup({ group, key }) {
  const others = state.toggled.filter((other) => other !== group);
  update({ toggled: others.length < state.toggled.length ? others : [...others, group], cursor: key });
}

/** @param {Row} row */
export function selectGoroutines({ group, key }) {
  update({ topic: { kind: 'goroutines', id: group }, bar: null, via: null, cursor: key });
}

/** Selects `bar` and gives its thread a row. @param {Bar} bar @param {Bar | null} [via] */
export function selectBar(bar, via = null) {
  if (!rows().placeOfThread.has(bar.thread)) update({ filter: '' });
  const row = rows().list[rows().placeOfThread.get(bar.thread) ?? 0];
  if (isGroupRow(row)) toggleGroup(row);
  update({ bar, via, cursor: `thread ${bar.thread}` });
}

/** The same, and moves the view as little as shows it. @param {Bar} bar @param {Bar | null} [via] */
export function revealBar(bar, via = null) {
  const [start, end] = extentOf(bar);
  const [from, to] = state.view;
  const isWake = via !== null && ownerOf(via) < 0;
  const time = isWake ? clamp(extentOf(via)[1], start, end) : (start + end) / 2;
  const length = end > start ? Math.min(to - from, (end - start) / MIN_BAR_SHARE) : to - from;
  const isOutside = isWake
    ? Math.abs(time - (from + to) / 2) > (to - from) * MAX_OFF_CENTRE
    : end <= from || start >= to;
  selectBar(bar, via);
  if (isOutside || length < to - from) setView(time - length / 2, time + length / 2);
}

/** The same, such that goBack() returns. @param {Bar | null} bar @param {Bar | null} [via] */
export function jumpTo(bar, via = null) {
  if (!bar) return;
  if (state.tab === 'report' || state.tab === 'picture') update({ tab: 'waits' }); // they hide the lanes
  trail.push({ bar: state.bar, via: state.via, view: state.view });
  revealBar(bar, via);
}

/** One link of a chain: from a wait to its waker, and from a run to the wait before it. */
export function jumpToWaker() {
  const { bar } = state;
  if (!bar) return;
  if (isBlocked(shapeOf(bar))) jumpTo(barBehind(bar), bar);
  else jumpTo(waitBefore(bar));
}

export function forgetJumps() {
  trail.length = 0;
}

export function canGoBack() {
  return trail.length > 0;
}

export function goBack() {
  const earlier = trail.pop();
  if (earlier?.bar) selectBar(earlier.bar);
  update({ ...earlier });
}

/** @param {1 | -1} direction */
export function stepToBar(direction) {
  const { bar } = state;
  if (!bar) return activateRow();
  const { start, end } = data.bars[bar.thread];
  let index = bar.index + direction;
  while (start[index] === start[bar.index] && end[index] === end[bar.index]) index += direction;
  if (index >= 0 && index < start.length) revealBar({ thread: bar.thread, index });
}

/** @param {1 | -1} direction */
export function stepToRow(direction) {
  const { list } = rows();
  const row = list[clamp(list.findIndex(({ key }) => key === state.cursor) + direction, 0, list.length - 1)];
  if (row?.kind === 'goroutines') selectGoroutines(row);
  else if (row)
    update({ cursor: row.key, via: null, bar: isGroupRow(row) ? null : barAt(row.threads[0], pointOfInterest()) });
}

/** Folds the group that the keyboard is on, or selects a bar of its thread. */
export function activateRow() {
  const row = rows().list.find(({ key }) => key === state.cursor);
  if (!row) stepToRow(1);
  else if (isGroupRow(row)) toggleGroup(row);
  else if (row.kind === 'goroutines') selectGoroutines(row);
  else update({ bar: barAt(row.threads[0], pointOfInterest()), via: null });
}

/** @param {Topic | null} topic */
export function showTopic(topic) {
  update({ topic, bar: null, via: null });
}

export function lightLock() {
  const lock = state.bar ? shapeOf(state.bar).lock : -1;
  if (lock >= 0) showTopic({ kind: 'lock', id: lock });
}

/** Drops the latest kind of selection. */
export function deselect() {
  if (state.bar) update({ bar: null, via: null });
  else if (state.topic && state.topic.kind !== 'finding')
    showTopic(data.findings.length > 0 ? { kind: 'finding', id: 0 } : null);
  else update({ range: null });
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === 'dark' ? 'light' : 'dark';
  update({});
}
