// Draws the rows that are in sight.
/** @import { Plot } from './annotations.js' */
/** @import { Hold } from './holds.js' */
/** @import { Row } from './rows.js' */
import { drawArrows, drawHolds, drawNames, drawSelection } from './annotations.js';
import { data } from './data.js';
import { beginDrawing, byId, fitText } from './dom.js';
import { clamp } from './format.js';
import { binGoroutines } from './goroutines.js';
import { holdsOf } from './holds.js';
import { binThreads, drawPixels, paintStrip, palette } from './paint.js';
import { isGroupRow, isThreadRow, rows } from './rows.js';
import { framedLock, state } from './state.js';

export const LABEL_WIDTH = 230;
const ROW_GAP = 4;
const FEW_ROWS = 10;

export const scroller = byId('scroller', HTMLElement);
export const lanesCanvas = byId('lanes', HTMLCanvasElement);

export const rowHeight = () => (rows().list.length <= FEW_ROWS ? 28 : 20);
export const plotWidth = () => Math.max(lanesCanvas.clientWidth - LABEL_WIDTH, 1);

/** @param {number} x from the left of the labels @param {[number, number]} [range] that the plot spans */
export function timeAtX(x, [from, to] = state.view) {
  return from + ((x - LABEL_WIDTH) / plotWidth()) * (to - from);
}

/** @param {[number, number]} range that the plot spans @returns {(time: number) => number} */
export function xOfTime([from, to]) {
  const width = plotWidth();
  return (time) => LABEL_WIDTH + clamp(((time - from) / (to - from)) * width, -10, width + 10);
}

/** @param {number} y from the top of the canvas @returns {Row | undefined} */
export function rowAtY(y) {
  return rows().list[Math.floor((y + scroller.scrollTop) / rowHeight())];
}

export function sizeLanes() {
  byId('rows', HTMLElement).style.height = `${Math.max(rows().list.length, 1) * rowHeight()}px`;
  lanesCanvas.style.height = `${scroller.clientHeight}px`;
}

export function scrollToCursor() {
  const top = rows().list.findIndex(({ key }) => key === state.cursor) * rowHeight();
  if (top >= 0) scroller.scrollTop = clamp(scroller.scrollTop, top + rowHeight() - scroller.clientHeight, top);
}

/** The columns whose middle lies in a hold. @param {Hold[]} holds @param {Plot} plot */
function findHeldColumns(holds, { x, width }) {
  const columns = new Uint8Array(width);
  for (const { from, to } of holds) {
    columns.fill(1, Math.max(Math.round(x(from) - LABEL_WIDTH), 0), Math.max(Math.round(x(to) - LABEL_WIDTH), 0));
  }
  return columns;
}

/** @param {Plot} plot @param {Row} row @param {number} top */
function drawLabel({ context, barHeight }, row, top) {
  const { text, rule, accent } = palette();
  const left = row.kind === 'member' ? 30 : 18;
  const middle = top + barHeight / 2 + 1;
  context.fillStyle = rule;
  if (row.key === state.cursor) context.fillRect(0, top - 1, LABEL_WIDTH - 4, barHeight + 2);
  context.font = `${isGroupRow(row) || row.isCulprit ? 'bold ' : ''}12px system-ui, sans-serif`;
  context.fillStyle = row.isCulprit ? text : accent;
  context.fillText(
    row.kind === 'open' ? '−' : row.kind === 'folded' ? '+' : row.isCulprit ? '▶' : '',
    left - 15,
    middle,
  );
  context.fillStyle = text;
  context.fillText(fitText(context, row.label, LABEL_WIDTH - left - 8), left, middle);
}

/** @param {Plot} plot @param {number} height */
function shadeOutsideRange({ context, x, width }, height) {
  if (!state.range) return;
  const [left, right] = state.range.map(x);
  context.fillStyle = `${palette().background}70`;
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, LABEL_WIDTH + width, height);
  context.fillStyle = palette().accent;
  for (const edge of [left, right]) context.fillRect(edge - 0.5, 0, 1, height);
}

export function drawLanes() {
  const { context, height } = beginDrawing(lanesCanvas);
  const { list, placeOfThread } = rows();
  const [pitch, width, scrolled] = [rowHeight(), plotWidth(), Math.round(scroller.scrollTop)];
  const topOfRow = (/** @type {number} */ place) => place * pitch - scrolled + ROW_GAP / 2;
  /** @type {Plot} */
  const plot = {
    context,
    width,
    barHeight: pitch - ROW_GAP,
    x: xOfTime(state.view),
    top: (thread) => (placeOfThread.has(thread) ? topOfRow(placeOfThread.get(thread) ?? 0) : undefined),
  };
  const first = Math.floor(scrolled / pitch);
  const image = new ImageData(width, Math.max(height, 1));
  const lanes = list.slice(first, Math.ceil((scrolled + height) / pitch)).map((row, i) => {
    const holds = isThreadRow(row) ? holdsOf(framedLock(), row.threads[0], ...state.view) : [];
    const lane = { row, top: topOfRow(first + i), holds, held: findHeldColumns(holds, plot) };
    const bins =
      row.kind === 'goroutines'
        ? binGoroutines(data.goroutines[row.group], state.view, width)
        : binThreads(row.threads, state.view, width);
    paintStrip(image, lane.top, plot.barHeight, bins, state.topic?.kind === 'lock' ? lane.held : undefined);
    return lane;
  });
  const threads = lanes.filter(({ row }) => isThreadRow(row)).map(({ row }) => row.threads[0]);

  drawPixels(context, image, LABEL_WIDTH);
  context.save();
  context.beginPath();
  context.rect(LABEL_WIDTH, 0, width, height);
  context.clip();
  for (const { top, holds, held } of lanes) drawHolds(plot, top, holds, held);
  drawArrows(plot, threads);
  for (const thread of threads) drawNames(plot, thread);
  shadeOutsideRange(plot, height);
  drawSelection(plot);
  context.restore();
  for (const { row, top } of lanes) drawLabel(plot, row, top);
  context.fillStyle = palette().muted;
  if (list.length === 0) context.fillText('No thread matches the filter.', LABEL_WIDTH, pitch / 2);
}
