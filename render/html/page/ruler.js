// The overview of the whole run, and the time axis of the view.
import { data } from './data.js';
import { beginDrawing, byId } from './dom.js';
import { duration, instant } from './format.js';
import { LABEL_WIDTH, plotWidth, xOfTime } from './lanes.js';
import { binThreads, drawPixels, paintStrip, palette, slotOfShape } from './paint.js';
import { DEFAULTS, memoized, state } from './state.js';
import { filteredThreads } from './totals.js';

const TICK_SPACING = 110;
const BAND_HEIGHT = 3;

export const overviewCanvas = byId('overview', HTMLCanvasElement);
export const axisCanvas = byId('axis', HTMLCanvasElement);

/** Idle threads would thin out the rest. */
const overviewImage = memoized(
  () => [plotWidth(), palette(), slotOfShape(), filteredThreads()],
  () => {
    const working = filteredThreads().filter((thread) => !data.threads[thread].idle);
    const image = new ImageData(plotWidth(), overviewCanvas.clientHeight);
    const bins = binThreads(working.length > 0 ? working : filteredThreads(), DEFAULTS.view, image.width);
    paintStrip(image, BAND_HEIGHT, image.height - 2 * BAND_HEIGHT - 1, bins);
    return image;
  },
);

/** Dots mark what the file has only sums of. @param {CanvasRenderingContext2D} context @param {(time: number) => number} x @param {number} y */
function drawSteps(context, x, y) {
  context.beginPath();
  for (const [i, [from, to]] of data.steps.entries()) {
    if (data.steps[i - 1]?.[1] !== from) context.moveTo(Math.max(x(from), LABEL_WIDTH), y);
    if (data.steps[i + 1]?.[0] !== to) context.lineTo(Math.max(x(to), LABEL_WIDTH), y);
  }
  context.strokeStyle = palette().accent;
  context.lineWidth = 3;
  context.setLineDash([3, 3]);
  context.stroke();
  context.setLineDash([]);
}

export function drawOverview() {
  const { context, height } = beginDrawing(overviewCanvas);
  const x = xOfTime(DEFAULTS.view);
  const [left, right] = state.view.map(x);
  drawPixels(context, overviewImage(), LABEL_WIDTH);
  context.fillStyle = `${palette().background}70`;
  context.fillRect(LABEL_WIDTH, 0, left - LABEL_WIDTH, height);
  context.fillRect(right, 0, plotWidth(), height);
  drawSteps(context, x, height - 1);
  context.fillStyle = palette().accent;
  if (state.range)
    context.fillRect(x(state.range[0]), 0, Math.max(x(state.range[1]) - x(state.range[0]), 2), BAND_HEIGHT);
  context.strokeStyle = palette().text;
  context.lineWidth = 2;
  context.strokeRect(left - 1, 1, Math.max(right - left, 2), height - 3);
  context.fillStyle = palette().muted;
  context.fillText(`Whole run, ${duration(data.to - data.from)}`, 3, height / 2);
}

export function drawAxis() {
  const { context, height } = beginDrawing(axisCanvas);
  const [from, to] = state.view;
  const x = xOfTime(state.view);
  const least = Math.max(((to - from) * TICK_SPACING) / plotWidth(), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  if (state.range) {
    const [left, right] = state.range.map((time) => Math.max(x(time), LABEL_WIDTH));
    context.fillStyle = `${palette().accent}40`;
    context.fillRect(left, 2, right - left, height);
  }
  context.fillStyle = palette().muted;
  context.fillText(`In view: ${duration(to - from)}`, 3, height / 2 + 1);
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
    const [left, text] = [Math.round(x(tick * step)), instant(tick * step, step)];
    context.fillRect(left, 6, 1, height);
    if (left + context.measureText(text).width + 4 <= x(to)) context.fillText(text, left + 4, height / 2 + 1);
  }
  drawSteps(context, x, height - 1);
}
