// The mouse, the wheel and touch, on the lanes, the axis and the overview.
/** @import { Child } from './dom.js' */
/** @import { Row } from './rows.js' */
/** @import { Range } from './types.js' */
import { data } from './data.js';
import {
  exactRange,
  pan,
  selectBar,
  selectGoroutines,
  setView,
  toggleGroup,
  zoom,
  zoomToSelection,
} from './actions.js';
import { barAt, extentOf, isRun, isSum, sampledIn, shapeOf } from './bars.js';
import { wakerName } from './details.js';
import { byId, element, swatch } from './dom.js';
import { clamp, duration, percent } from './format.js';
import { describeGoroutines } from './goroutines.js';
import { LABEL_WIDTH, lanesCanvas, plotWidth, rowAtY, scroller, timeAtX, xOfTime } from './lanes.js';
import { colorShares } from './paint.js';
import { isGroupRow, isThreadRow } from './rows.js';
import { axisCanvas, overviewCanvas } from './ruler.js';
import { DEFAULTS, state, update } from './state.js';

const DRAG_PIXELS = 4; // a click may slip by less
const ZOOM_PER_PIXEL = 0.003; // of the wheel
const PIXELS_PER_LINE = 32;

const tooltip = byId('tooltip', HTMLElement);
const tipLine = (/** @type {Child[]} */ ...children) => element('div', {}, ...children);

/** @param {Row} row @param {Range} range */
function describeShares(row, range) {
  const shares = colorShares(row.threads, range);
  const whole = shares.reduce((a, b) => a + b);
  return shares.flatMap((share, color) =>
    share > 1e-6 ? [tipLine(swatch(color), `${percent(share, whole)} ${data.colors[color].label}`)] : [],
  );
}

/** @param {Row} row @param {number} x */
function describePoint(row, x) {
  const name = tipLine(element('b', {}, row.label));
  const column = /** @type {Range} */ ([timeAtX(x), timeAtX(x + 1)]);
  if (row.kind === 'goroutines') {
    const lines = describeGoroutines(data.goroutines[row.group], x < LABEL_WIDTH ? state.view : column);
    return [name, ...lines.map((children) => tipLine(...children))];
  }
  if (x < LABEL_WIDTH) return [name, ...describeShares(row, state.view)];
  if (isGroupRow(row)) return [name, ...describeShares(row, column)];
  const bar = barAt(row.threads[0], column[0]);
  if (!bar) return [];
  if (isSum(bar)) return [name, ...describeShares(row, column), tipLine('The file has only sums here.')];
  const shape = shapeOf(bar);
  const [start, end] = extentOf(bar);
  const site = isRun(shape) ? data.stacks[sampledIn(bar)]?.site : data.stacks[shape.stack]?.site;
  return [
    name,
    tipLine(swatch(shape.color), `${data.colors[shape.color].label}, ${duration(end - start)}`),
    tipLine(shape.what),
    tipLine(site && !shape.what.endsWith(site) ? `${isRun(shape) ? 'sampled in' : 'in'} ${site}` : ''),
    tipLine(shape.waker && `${shape.releases ? 'released' : 'woken'} by ${wakerName(bar)}`),
  ];
}

/** @param {PointerEvent} event */
function hover({ offsetX, offsetY, clientX, clientY, buttons }) {
  const row = buttons === 0 ? rowAtY(offsetY) : undefined;
  const lines = row ? describePoint(row, offsetX) : [];
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines);
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${Math.min(clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/**
 * @param {HTMLElement} target
 * @param {(down: PointerEvent) => (move: PointerEvent) => void} beginDrag
 * @param {(down: PointerEvent) => void} click
 */
function onGesture(target, beginDrag, click) {
  target.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const gesture = new AbortController();
    const { signal } = gesture;
    const drag = beginDrag(down);
    let isDrag = false;
    target.setPointerCapture(down.pointerId);
    target.addEventListener(
      'pointermove',
      (move) => {
        isDrag ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) >= DRAG_PIXELS;
        if (isDrag) drag(move);
      },
      { signal },
    );
    target.addEventListener('pointerup', (up) => isDrag || click(up), { signal });
    for (const end of ['pointerup', 'pointercancel']) target.addEventListener(end, () => gesture.abort(), { signal });
  };
}

/** @param {PointerEvent} down @returns {(move: PointerEvent) => void} */
function beginRange(down) {
  const timeOf = (/** @type {PointerEvent} */ event) => clamp(timeAtX(event.offsetX), ...state.view);
  const anchor = timeOf(down);
  return (move) => update({ range: exactRange([anchor, timeOf(move)]) });
}

/** @param {PointerEvent} down @returns {(move: PointerEvent) => void} */
function beginPan(down) {
  const [[from, to], scrolled] = [state.view, scroller.scrollTop];
  return (move) => {
    const shift = ((down.clientX - move.clientX) / plotWidth()) * (to - from);
    scroller.scrollTop = scrolled + down.clientY - move.clientY;
    setView(from + shift, to + shift);
  };
}

/** A drag moves the view's box, or draws a new one. @param {PointerEvent} down @returns {(move: PointerEvent) => void} */
function beginOverviewDrag(down) {
  const [from, to] = state.view;
  const [left, right] = state.view.map(xOfTime(DEFAULTS.view));
  const isInBox =
    down.offsetX > left - DRAG_PIXELS && down.offsetX < right + DRAG_PIXELS && to - from < data.to - data.from;
  const timeOf = (/** @type {PointerEvent} */ event) =>
    clamp(timeAtX(event.offsetX, DEFAULTS.view), data.from, data.to);
  const anchor = timeOf(down);
  return (move) => {
    const time = timeOf(move);
    if (isInBox) setView(from + time - anchor, to + time - anchor);
    else setView(Math.min(anchor, time), Math.max(anchor, time));
  };
}

/** @param {PointerEvent} event */
function clickOverview({ offsetX }) {
  const [time, half] = [timeAtX(offsetX, DEFAULTS.view), (state.view[1] - state.view[0]) / 2];
  if (offsetX < LABEL_WIDTH) setView(data.from, data.to);
  else setView(time - half, time + half);
}

/** @param {PointerEvent} event */
function clickLanes({ offsetX, offsetY }) {
  const row = rowAtY(offsetY);
  const bar = row && isThreadRow(row) && offsetX >= LABEL_WIDTH ? barAt(row.threads[0], timeAtX(offsetX)) : null;
  if (row && isGroupRow(row)) toggleGroup(row);
  else if (row?.kind === 'goroutines') selectGoroutines(row);
  else if (bar) selectBar(bar);
  else update({ bar: null, via: null, cursor: row?.key ?? '' });
}

/** Over the labels the wheel scrolls, as ever. @param {WheelEvent} event */
function turnWheel(event) {
  if (event.offsetX < LABEL_WIDTH) return;
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
  const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  const pixels = unit * (isSideways ? event.deltaX : event.deltaY);
  event.preventDefault();
  if (isSideways || event.shiftKey) pan(pixels / plotWidth());
  else zoom(Math.exp(pixels * ZOOM_PER_PIXEL), event.target === overviewCanvas ? undefined : timeAtX(event.offsetX));
}

export function listenToPointer() {
  onGesture(lanesCanvas, (down) => (down.shiftKey ? beginRange(down) : beginPan(down)), clickLanes);
  onGesture(axisCanvas, beginRange, () => update({ range: null }));
  onGesture(overviewCanvas, beginOverviewDrag, clickOverview);
  for (const canvas of [lanesCanvas, axisCanvas, overviewCanvas])
    canvas.addEventListener('wheel', turnWheel, { passive: false });
  lanesCanvas.onpointermove = hover;
  lanesCanvas.onpointerleave = hideTooltip;
  lanesCanvas.ondblclick = () => state.bar && zoomToSelection();
}
