// A stack for reading: the frame that matters stands out, and those far from it are folded.
import { data } from './data.js';
import { element, link, muted } from './dom.js';
import { counted } from './format.js';

const CALLEES_SHOWN = 1;
const CALLERS_SHOWN = 4;

/** @param {number} id @param {boolean} matters */
function frameItem(id, matters) {
  const frame = data.frames[id];
  const { symbol, module, runtime } = data.functions[frame.function];
  const line = frame.line > 0 ? `:${frame.line}` : '';
  const place = frame.file ? frame.file.slice(frame.file.lastIndexOf('/') + 1) + line : symbol && module;
  const title = [symbol, frame.file && frame.file + line, module].filter(Boolean).join('\n');
  const className = matters ? 'matters' : runtime ? 'muted' : '';
  return element('li', { className, title }, frame.label, ' ', element('span', {}, place));
}

/** @param {number[]} frames @param {string} noun */
function foldedItems(frames, noun) {
  const items = () => frames.map((frame) => frameItem(frame, false));
  if (frames.length < 2) return items();
  const fold = element(
    'li',
    {},
    link(`… ${counted(frames.length, noun)}`, () => fold.replaceWith(...items())),
  );
  return [fold];
}

/** Innermost first. @param {number} id @param {number} [frame] that matters, if not the program's innermost */
export function stackList(id, frame = -1) {
  const stack = data.stacks[id];
  if (!stack) return null;
  const { frames, own, cut } = stack;
  if (frames.length === 0) return muted('No stack was recorded.');
  const focus = frame >= 0 ? frame : own < frames.length ? own : 0;
  const [first, last] = [Math.max(focus - CALLEES_SHOWN, 0), focus + CALLERS_SHOWN + 1];
  return element(
    'ol',
    { className: 'stack' },
    ...foldedItems(frames.slice(0, first), 'inner frame'),
    ...frames.slice(first, last).map((shown, i) => frameItem(shown, first + i === focus)),
    ...foldedItems(frames.slice(last), 'outer frame'),
    cut ? element('li', { className: 'muted' }, 'The outermost frames are missing.') : null,
  );
}
