// What is drawn over the lanes' colours: names in bars, frames around holds, and arrows for wake-ups.
/** @import { Bar } from './types.js' */
/** @import { Hold } from './holds.js' */
import { data } from './data.js';
import { extentOf, firstAfter, isRun, isSum, sampledIn, shapeOf, wakeOf } from './bars.js';
import { clamp, duration } from './format.js';
import { palette, slotOfShape } from './paint.js';
import { state } from './state.js';

const MIN_NAMED_WIDTH = 44;
const MIN_FRAMED_WIDTH = 4;
const PIXELS_PER_ARROW = 16; // with less, arrows hide the bars

/**
 * @typedef {object} Plot
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {number} barHeight
 * @property {(time: number) => number} x which stays near the plot
 * @property {(thread: number) => number | undefined} top of the bars in the thread's row
 */

/** The longest first. @param {Bar} bar */
function wordings(bar) {
  const shape = shapeOf(bar);
  const [start, end] = extentOf(bar);
  const time = duration(end - start);
  if (!isRun(shape))
    return shape.what
      ? [`${shape.what} · ${time}`, `${shape.lock >= 0 ? shape.purpose : shape.kind} · ${time}`, time]
      : [];
  const stack = data.stacks[sampledIn(bar)];
  const name = data.frames[stack?.frames[stack.own]]?.label;
  return stack?.site ? [`sampled in ${stack.site}`, stack.site, name ?? stack.site] : [];
}

/** @param {Plot} plot @param {number} thread */
export function drawNames({ context, x, top, barHeight, width }, thread) {
  const series = data.bars[thread];
  const [from, to] = state.view;
  // No bar that is wide enough for a name fits between two of these times.
  const stride = ((to - from) * MIN_NAMED_WIDTH) / width;
  for (let time = from; time < to; ) {
    const bar = { thread, index: firstAfter(series, time) };
    if (bar.index === series.key.length) return;
    const [left, right] = extentOf(bar).map((end) => x(clamp(end, from, to)));
    const slot = slotOfShape()[series.key[bar.index]];
    time = Math.max(time + stride, series.end[bar.index]);
    if (right - left < MIN_NAMED_WIDTH || isSum(bar) || slot >= data.colors.length) continue;
    const text = wordings(bar).find((wording) => context.measureText(wording).width + 8 <= right - left);
    if (!text) continue;
    const y = (top(thread) ?? 0) + barHeight / 2;
    const { thin, hatched } = data.colors[slot];
    context.fillStyle = palette().background;
    if (thin || hatched) context.fillRect(left + 2, y - 6, context.measureText(text).width + 4, 12);
    context.fillStyle = thin || hatched ? palette().muted : palette().inks[slot];
    context.fillText(text, left + 4, y + 1);
  }
}

/** Narrow holds get only a line above them. @param {Plot} plot @param {number} top @param {Hold[]} holds @param {Uint8Array} heldColumns */
export function drawHolds({ context, x, barHeight, width }, top, holds, heldColumns) {
  const left = x(state.view[0]);
  context.fillStyle = context.strokeStyle = palette().text;
  context.lineWidth = 2;
  for (let column = heldColumns.indexOf(1); column >= 0 && column < width; ) {
    const gap = heldColumns.indexOf(0, column);
    const end = gap < 0 ? width : gap;
    context.fillRect(left + column, top - 2, end - column, 2);
    column = heldColumns.indexOf(1, end);
  }
  for (const { from, to } of holds) {
    if (x(to) - x(from) >= MIN_FRAMED_WIDTH) context.strokeRect(x(from), top - 1, x(to) - x(from), barHeight + 2);
  }
}

/** @param {Plot} plot @param {Bar} wait @param {string} color @param {number} weight */
function drawArrow({ context, x, top, barHeight }, wait, color, weight) {
  const wake = wakeOf(wait);
  const [fromTop, toTop] = [wake ? top(wake.thread) : undefined, top(wait.thread)];
  if (!wake || fromTop === undefined || toTop === undefined || fromTop === toTop) return;
  const [tipX, tipY, size] = [
    x(extentOf(wait)[1]),
    toTop + barHeight / 2,
    Math.sign(fromTop - toTop) * (4 + 2 * weight),
  ];
  const path = new Path2D();
  path.moveTo(x(wake.time), fromTop + barHeight / 2);
  path.lineTo(tipX, tipY + size);
  for (const [dx, dy] of [
    [-0.5, 1],
    [0, 0],
    [0.5, 1],
    [0, 1],
  ])
    path.lineTo(tipX + dx * size, tipY + dy * size);
  path.closePath();
  context.strokeStyle = palette().background;
  context.lineWidth = weight + 1.5;
  context.stroke(path);
  context.fillStyle = context.strokeStyle = color;
  context.lineWidth = weight;
  context.stroke(path);
  context.fill(path);
}

/** All the wake-ups of `threads`, or none if they are too dense. @param {Plot} plot @param {number[]} threads */
export function drawArrows(plot, threads) {
  const [from, to] = state.view;
  const waits = [];
  for (const thread of threads) {
    const { key, end } = data.bars[thread];
    for (let index = firstAfter(data.bars[thread], from); index < key.length && end[index] <= to; index++) {
      if (slotOfShape()[key[index]] < data.colors.length && wakeOf({ thread, index })) waits.push({ thread, index });
      if (waits.length > plot.width / PIXELS_PER_ARROW) return;
    }
  }
  for (const wait of waits) drawArrow(plot, wait, palette().text, 1);
}

/** @param {Plot} plot */
export function drawSelection(plot) {
  const { context, x, barHeight } = plot;
  for (const bar of [state.via, state.bar]) {
    const top = bar ? plot.top(bar.thread) : undefined;
    if (!bar || top === undefined) continue;
    const [left, right] = extentOf(bar).map(x);
    drawArrow(plot, bar, palette().accent, 2);
    context.strokeStyle = palette().background;
    context.lineWidth = 1.5;
    if (right - left > 2 * MIN_FRAMED_WIDTH) context.strokeRect(left + 1, top + 1, right - left - 2, barHeight - 2);
    context.setLineDash(bar === state.via ? [4, 3] : []);
    context.strokeStyle = palette().accent;
    context.lineWidth = bar === state.via ? 2 : 3;
    context.strokeRect(left - 1, top - 1, right - left + 2, barHeight + 2);
    context.setLineDash([]);
  }
}
