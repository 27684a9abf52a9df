// The keyboard, and the help that lists it.
import { data } from './data.js';
import {
  activateRow,
  deselect,
  exactRange,
  goBack,
  jumpToWaker,
  lightLock,
  pan,
  setView,
  stepToBar,
  stepToRow,
  switchTheme,
  zoom,
  zoomToSelection,
} from './actions.js';
import { extentOf } from './bars.js';
import { byId, element } from './dom.js';
import { scroller } from './lanes.js';
import { state, update } from './state.js';

const help = byId('help', HTMLDialogElement);

/** @type {{shown: string, does: string, keys: Record<string, () => void>}[]} */
const SHORTCUTS = [
  { shown: '+ −', does: 'Zoom in and out', keys: { '+': () => zoom(0.5), '=': () => zoom(0.5), '-': () => zoom(2) } },
  { shown: '← →', does: 'Pan', keys: { arrowleft: () => pan(-0.2), arrowright: () => pan(0.2) } },
  { shown: '0', does: 'Show the whole run', keys: { 0: () => setView(data.from, data.to) } },
  {
    shown: '↑ ↓',
    does: 'Go to the lane above or below',
    keys: { arrowup: () => stepToRow(-1), arrowdown: () => stepToRow(1) },
  },
  { shown: ', .', does: 'Go to the bar before or after', keys: { ',': () => stepToBar(-1), '.': () => stepToBar(1) } },
  { shown: 'Enter', does: 'Fold or unfold a group', keys: { enter: activateRow } },
  { shown: 'W', does: 'Go from a wait to its waker, and from a run to the wait before it', keys: { w: jumpToWaker } },
  { shown: 'B', does: 'Go back', keys: { b: goBack } },
  { shown: 'L', does: 'Light up the waiters and holders of the wait’s lock', keys: { l: lightLock } },
  { shown: 'Z', does: 'Zoom to the bar, or else to the range', keys: { z: zoomToSelection } },
  {
    shown: 'R',
    does: 'Make the bar, or else the view, the range of the tables',
    keys: { r: () => update({ range: exactRange(state.bar ? extentOf(state.bar) : state.view) }) },
  },
  { shown: 'Esc', does: 'Drop the bar, then what is lit, then the range', keys: { escape: deselect } },
  { shown: '/', does: 'Filter the threads', keys: { '/': () => byId('filter', HTMLElement).focus() } },
  { shown: 'T', does: 'Switch the theme', keys: { t: switchTheme } },
  { shown: '?', does: 'Show this help', keys: { '?': () => help.showModal() } },
];

/** Fields keep their keys; elsewhere than on the lanes, arrows scroll and Enter presses. @param {KeyboardEvent} event */
function pressKey(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
  if (target instanceof HTMLInputElement && ['escape', 'enter'].includes(key)) scroller.focus();
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return;
  if (/^(arrow|enter)/.test(key) && target !== scroller && target !== document.body) return;
  const action = SHORTCUTS.find(({ keys }) => Object.hasOwn(keys, key))?.keys[key];
  if (!action) return;
  event.preventDefault();
  action();
}

export function listenToKeys() {
  const lines = SHORTCUTS.flatMap(({ shown, does }) => [
    element('dt', {}, ...shown.split(' ').map((key) => element('kbd', {}, key))),
    element('dd', {}, does),
  ]);
  byId('shortcuts', HTMLElement).append(...lines);
  byId('show-help', HTMLElement).onclick = () => help.showModal();
  byId('close-help', HTMLElement).onclick = () => help.close();
  addEventListener('keydown', pressKey);
}
