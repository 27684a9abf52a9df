// The panel that explains the selected bar, or else the topic.
/** @import { Child } from './dom.js' */
/** @import { Bar, Exhibit, Topic } from './types.js' */
import { data } from './data.js';
import { canGoBack, goBack, jumpTo, jumpToWaker, lightLock, showTopic, zoomToSelection } from './actions.js';
import {
  barAt,
  barBehind,
  extentOf,
  isBlocked,
  isRun,
  isSum,
  ownerOf,
  sampledIn,
  shapeOf,
  waitBefore,
  wakeOf,
} from './bars.js';
import { button, byId, element, link, muted, swatch } from './dom.js';
import { counted, duration, instant, percent } from './format.js';
import { explainGoroutines } from './goroutines.js';
import { holdsOf } from './holds.js';
import { stackList } from './stacks.js';
import { framedLock, state } from './state.js';
import { totals, waitOfShape, waitsBy } from './totals.js';

const MAX_STACKS = 5;

const heading = (/** @type {Child[]} */ ...children) => element('h2', {}, ...children);
const caption = (/** @type {Child[]} */ ...children) => element('h3', {}, ...children);
const buttonRow = (/** @type {Child[]} */ ...children) => element('p', { className: 'buttons' }, ...children);
const scopeWords = () => (state.range ? 'the selected range' : 'the whole run');

/** @param {[string, string][]} pairs those with no value are left out */
function factList(pairs) {
  const shown = pairs.filter(([, value]) => value !== '');
  return element('dl', {}, ...shown.flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]));
}

/** @param {Bar} wait */
export function wakerName(wait) {
  const wake = wakeOf(wait);
  return wake ? data.threads[wake.thread].name : shapeOf(wait).waker;
}

/** @param {Bar} wait @returns {Child[]} */
function explainWait(wait) {
  const shape = shapeOf(wait);
  const behind = barBehind(wait);
  const own = [caption(isBlocked(shape) ? 'It waits in' : 'It stands in'), stackList(shape.stack)];
  if (ownerOf(wait) >= 0) {
    const name = data.threads[ownerOf(wait)].name;
    return [...own, caption(`It waits to the end for ${name}`), behind && stackList(shapeOf(behind).stack)];
  }
  const ending = extentOf(wait)[1] === data.to ? 'It lasts to the end.' : 'The recording does not tell what ended it.';
  if (!shape.waker) return isBlocked(shape) ? [...own, muted(ending)] : own;
  const hasStack = data.stacks[shape.wakerStack].frames.length > 0;
  const text = `${shape.releases ? 'Released' : 'Woken'} by ${wakerName(wait)}${hasStack ? ' in' : ''}`;
  return [...own, caption(text), hasStack ? stackList(shape.wakerStack) : null];
}

/** @param {Bar} run @returns {Child[]} */
function explainRun(run) {
  const sampled = sampledIn(run);
  const before = waitBefore(run);
  return [
    ...(sampled >= 0 ? [caption('Sampled most in'), stackList(sampled)] : []),
    ...(before ? [caption(`Before this it waited for ${shapeOf(before).what}`), stackList(shapeOf(before).stack)] : []),
  ];
}

/** How the reader came here, or which lock the thread holds meanwhile. @param {Bar} bar @returns {Child[]} */
function explainBearing(bar) {
  const { via } = state;
  if (via && wakeOf(via) && ownerOf(via) < 0) {
    const { releases, what, wakerStack } = shapeOf(via);
    const name = data.threads[via.thread].name;
    return [caption(releases ? `It releases ${what} to ${name} in` : `It wakes ${name} in`), stackList(wakerStack)];
  }
  const [hold] = holdsOf(framedLock(), bar.thread, ...extentOf(bar));
  if (!hold || shapeOf(bar).lock === framedLock()) return [];
  return [
    caption(`Meanwhile it holds ${shapeOf(hold.wait).what}, and releases it in`),
    stackList(shapeOf(hold.wait).wakerStack),
  ];
}

/** @param {Bar} bar */
function barButtons(bar) {
  const isWait = isBlocked(shapeOf(bar));
  const next = isWait ? barBehind(bar) : waitBefore(bar);
  const target = !isWait ? 'the wait before' : ownerOf(bar) >= 0 || shapeOf(bar).releases ? 'the holder' : 'the waker';
  return buttonRow(
    next && button(`Go to ${target}`, jumpToWaker, 'W'),
    canGoBack() ? button('Back', goBack, 'B') : null,
    shapeOf(bar).lock >= 0 ? button('Light up the lock', lightLock, 'L') : null,
    button('Zoom', zoomToSelection, 'Z'),
  );
}

/** @param {Bar} bar @returns {Child[]} */
function explainSums(bar) {
  const [from, to] = extentOf(bar);
  const options = `--from ${(from / 1e9).toFixed(9)}s --to ${(to / 1e9).toFixed(9)}s`;
  return [
    heading(`Sums of ${data.threads[bar.thread].name}`),
    element(
      'p',
      {},
      `To stay small, this file has only sums of these ${duration(to - from)}. For their single bars, render again:`,
    ),
    element('pre', {}, `weft render NAME.weft -o part.html ${options}`),
    canGoBack() ? buttonRow(button('Back', goBack, 'B')) : null,
  ];
}

/** @param {Bar} bar @returns {Child[]} */
function explainBar(bar) {
  const shape = shapeOf(bar);
  const [start, end] = extentOf(bar);
  const isCut = (start === data.from || end === data.to) && shape.waker === '';
  const facts = factList([
    ['Thread', data.threads[bar.thread].name],
    ['From', instant(start, (end - start) / 100)],
    ['CPU', isRun(shape) ? String(data.bars[bar.thread].who[bar.index]) : ''],
    ['Purpose', shape.purpose],
    ['Kind', shape.kind],
    ['Object', shape.lock >= 0 ? data.locks[shape.lock].name : shape.object],
  ]);
  const title = heading(
    swatch(shape.color),
    `${data.colors[shape.color].label}, ${duration(end - start)}${isCut ? ' or more' : ''}`,
  );
  const [own, bearing] = [isRun(shape) ? explainRun(bar) : shape.kind ? explainWait(bar) : [], explainBearing(bar)];
  return [title, facts, barButtons(bar), ...(isRun(shape) ? [...bearing, ...own] : [...own, ...bearing])];
}

/** @param {Exhibit} exhibit @param {number} time at which its thread shows it @returns {Child[]} */
function showExhibit({ caption: text, stack, frame, thread }, time) {
  const bar = thread >= 0 ? barAt(thread, time) : null;
  const isThere = bar && shapeOf(bar).stack === stack;
  return [caption(isThere ? link(text, () => jumpTo(bar)) : text), stackList(stack, frame)];
}

/** @param {(shape: number) => boolean} accepts */
function longestButton(accepts) {
  const [tally] = waitsBy((shape) => (accepts(shape) ? 0 : null));
  return tally ? button(`Go to the longest wait, ${duration(tally.longest)}`, () => jumpTo(tally.example)) : null;
}

/** @param {number} id @returns {Child[]} */
function explainLock(id) {
  const { summary, exhibits } = data.locks[id];
  return [
    buttonRow(
      state.topic?.kind === 'lock' ? null : button('Light up the lock', () => showTopic({ kind: 'lock', id })),
      longestButton((shape) => data.shapes[shape].lock === id),
    ),
    ...exhibits.flatMap((exhibit) => showExhibit(exhibit, data.to)),
    muted(`These shares are of the whole run: ${summary}`),
  ];
}

/** @param {number} id @returns {Child[]} */
function explainFinding(id) {
  const { message, exhibits, lock, to } = data.findings[id];
  return [
    heading(lock >= 0 ? `The evidence: ${data.locks[lock].name}` : 'The evidence'),
    id > 0 ? element('p', {}, message) : null,
    ...(lock >= 0 ? explainLock(lock) : []),
    ...exhibits.flatMap((exhibit) => showExhibit(exhibit, to - 1)),
    muted(
      `Click a bar for its stack and its waker${data.goroutines.length > 0 ? ', or a lane of goroutines for theirs' : ''}.`,
    ),
  ];
}

/** @param {number} id @returns {Child[]} */
function explainWaits(id) {
  const { color, what } = data.shapes[id];
  const stacks = waitsBy((shape) => (waitOfShape[shape] === id ? data.shapes[shape].stack : null));
  const wakers = waitsBy((shape) => {
    const { waker, wakerStack } = data.shapes[shape];
    return waitOfShape[shape] === id && waker ? `${wakerStack} ${waker}` : null;
  });
  const whole = stacks.reduce((sum, { ns }) => sum + ns, 0);
  return [
    heading(swatch(color), what),
    muted(`${data.colors[color].label}: ${duration(whole)} in ${scopeWords()}.`),
    buttonRow(longestButton((shape) => waitOfShape[shape] === id)),
    ...stacks
      .slice(0, MAX_STACKS)
      .flatMap(({ key, ns }) => [caption(`${percent(ns, whole)} waited in`), stackList(key)]),
    ...wakers.slice(0, MAX_STACKS).flatMap(({ example, ns }) => {
      const { waker, wakerStack } = example ? shapeOf(example) : data.shapes[id];
      return [
        caption(`${percent(ns, whole)} ended by ${waker}`),
        data.stacks[wakerStack]?.site ? stackList(wakerStack) : null,
      ];
    }),
  ];
}

/** Its samples by source line, each with the commonest stack. @param {number} id @returns {Child[]} */
function explainFunction(id) {
  /** @type {Map<number, {samples: number, stack: number, frame: number}>} */
  const lines = new Map();
  let whole = 0;
  for (const [stack, n] of [...totals().samplesByStack].sort((a, b) => b[1] - a[1])) {
    const { frames } = data.stacks[stack];
    const frame = frames.findIndex((other) => data.frames[other].function === id);
    if (frame < 0) continue;
    const line = lines.get(frames[frame]) ?? { samples: 0, stack, frame };
    lines.set(frames[frame], { ...line, samples: line.samples + n });
    whole += n;
  }
  const hottest = [...lines.values()].sort((a, b) => b.samples - a.samples).slice(0, MAX_STACKS);
  return [
    heading(data.functions[id].name),
    muted(`${counted(whole, 'sample')} in ${scopeWords()}, with its callees.`),
    ...hottest.flatMap(({ samples, stack, frame }) => [
      caption(`${percent(samples, whole)} here, most often by way of`),
      stackList(stack, frame),
    ]),
  ];
}

/** @param {Topic | null} topic @returns {Child[]} */
function explainTopic(topic) {
  switch (topic?.kind) {
    case 'finding':
      return explainFinding(topic.id);
    case 'lock':
      return [
        heading(data.locks[topic.id].name),
        muted('Its waits are lit, and a frame marks who holds it.'),
        ...explainLock(topic.id),
      ];
    case 'wait':
      return explainWaits(topic.id);
    case 'function':
      return explainFunction(topic.id);
    case 'goroutines':
      return explainGoroutines(topic.id);
    default:
      return [
        heading('Nothing is selected'),
        muted('Click a bar for its stack and its waker. Drag along the time axis to add up a range.'),
      ];
  }
}

export function showDetails() {
  const { bar, topic } = state;
  const panel = byId('details', HTMLElement);
  const hadFocus = panel.contains(document.activeElement);
  const children = !bar ? explainTopic(topic) : isSum(bar) ? explainSums(bar) : explainBar(bar);
  panel.replaceChildren(...children.filter((child) => child !== null));
  if (data.limits.length > 0) panel.append(caption('Limits of this recording'), ...data.limits.map(muted));
  panel.scrollTop = 0;
  if (hadFocus) panel.focus();
}
