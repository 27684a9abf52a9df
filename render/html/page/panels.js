// The tabs beneath the lanes, and their tables of the selected range.
/** @import { Column } from './table.js' */
/** @import { Tally, ThreadTally } from './totals.js' */
import { data } from './data.js';
import { jumpTo, showTopic } from './actions.js';
import { firstAfter } from './bars.js';
import { byId, element, link, muted, swatch } from './dom.js';
import { flamePanel, flameTrunkHeight } from './flame.js';
import { counted, duration, percent } from './format.js';
import { state } from './state.js';
import { sortableTable } from './table.js';
import { totals, waitOfShape, waitsBy } from './totals.js';

/** @type {Column<Tally>} */
const WAITED = { name: 'Waited', unit: 'time', value: ({ ns }) => ns };

/** @type {Column<Tally>[]} */
const WAIT_FIGURES = [
  { name: 'Threads', unit: 'count', value: ({ threads }) => threads.size },
  { name: 'Waits', unit: 'count', value: ({ count }) => count },
  {
    name: 'Longest',
    unit: 'time',
    value: ({ longest }) => longest,
    show: ({ longest, isBound, example }) => [link((isBound ? '≥ ' : '') + duration(longest), () => jumpTo(example))],
  },
];

/** Idle waits come last, however long. */
function waitsPanel() {
  const waits = waitsBy((shape) => waitOfShape[shape]).map((tally) => ({ ...tally, ...data.shapes[tally.key] }));
  /** @type {Column<typeof waits[number]>[]} */
  const columns = [
    WAITED,
    {
      name: 'As',
      value: ({ color }) => data.colors[color].label,
      show: ({ color }) => [swatch(color), data.colors[color].label],
    },
    {
      name: 'For',
      value: ({ what }) => what,
      show: ({ what, key }) => [link(what, () => showTopic({ kind: 'wait', id: key }))],
    },
    { name: 'In', value: ({ site }) => site },
    ...WAIT_FIGURES,
  ];
  waits.sort((a, b) => Number(data.colors[a.color].thin) - Number(data.colors[b.color].thin));
  return sortableTable(columns, waits, 'Nothing waited here.');
}

function locksPanel() {
  const locks = waitsBy((shape) => (data.shapes[shape].lock >= 0 ? data.shapes[shape].lock : null));
  /** @type {Column<typeof locks[number]>} */
  const name = {
    name: 'Lock',
    value: ({ key }) => data.locks[key].name,
    show: ({ key }) => [link(data.locks[key].name, () => showTopic({ kind: 'lock', id: key }))],
  };
  return sortableTable([WAITED, name, ...WAIT_FIGURES], locks, 'No thread waited for a lock here.');
}

/** @param {ThreadTally} total */
function threadCell({ thread, colors, life }) {
  const bar = element('span', { className: 'shares' });
  for (const [color, ns] of colors.entries()) {
    if (ns > 0) bar.appendChild(swatch(color)).style.width = `${(100 * ns) / life}%`;
  }
  const series = data.bars[thread];
  const show = () =>
    jumpTo({ thread, index: Math.min(firstAfter(series, (state.view[0] + state.view[1]) / 2), series.key.length - 1) });
  return [bar, link(data.threads[thread].name, show)];
}

function threadsPanel() {
  const { threads } = totals();
  /** @type {Column<ThreadTally>[]} */
  const columns = [
    { name: 'Thread', value: ({ thread }) => data.threads[thread].name, show: threadCell },
    { name: 'Switches', unit: 'count', value: ({ switches }) => switches },
    { name: 'Samples', unit: 'count', value: ({ samples }) => samples },
  ];
  for (const [i, { name, label }] of data.states.entries()) {
    const column = { name: name === 'io' ? 'I/O' : name[0].toUpperCase() + name.slice(1), title: label };
    if (threads.some(({ states }) => states[i] > 0))
      columns.push({ ...column, unit: 'time', value: ({ states }) => states[i] });
  }
  return sortableTable(
    columns,
    threads.toSorted((a, b) => b.states[0] - a.states[0]),
    'No thread lived here.',
  );
}

function functionsPanel() {
  /** @type {Map<number, {id: number, self: number, total: number}>} */
  const functions = new Map();
  const whole = totals().threads.reduce((sum, { samples }) => sum + samples, 0);
  for (const [stack, n] of totals().samplesByStack) {
    for (const [depth, id] of [
      ...new Set(data.stacks[stack].frames.map((frame) => data.frames[frame].function)),
    ].entries()) {
      const { self, total } = functions.get(id) ?? { self: 0, total: 0 };
      functions.set(id, { id, self: self + (depth === 0 ? n : 0), total: total + n });
    }
  }
  const list = [...functions.values()].sort((a, b) => b.self - a.self || b.total - a.total);
  /** @type {Column<typeof list[number]>[]} */
  const columns = [
    { name: 'Self', unit: 'count', value: ({ self }) => self, show: ({ self }) => [percent(self, whole)] },
    { name: 'With callees', unit: 'count', value: ({ total }) => total, show: ({ total }) => [percent(total, whole)] },
    {
      name: 'Function',
      value: ({ id }) => data.functions[id].name,
      show: ({ id }) => [link(data.functions[id].name, () => showTopic({ kind: 'function', id }))],
    },
    { name: 'Module', value: ({ id }) => data.functions[id].module },
  ];
  const note = muted(`Shares of ${counted(whole, 'sample')}. The whole run has ${data.sampling}.`);
  return element('div', {}, sortableTable(columns, list, 'No samples were taken here.'), whole > 0 ? note : null);
}

const PANELS = {
  waits: waitsPanel,
  locks: locksPanel,
  threads: threadsPanel,
  functions: functionsPanel,
  flame: flamePanel,
};

/** The report and the picture are in the file as they are. */
export function showPanel() {
  const { tab } = state;
  const panel = byId('table', HTMLElement);
  const hadFocus = panel.contains(document.activeElement);
  document.body.dataset.tab = tab;
  panel.replaceChildren(tab === 'report' || tab === 'picture' ? '' : PANELS[tab]());
  panel.scrollTop = tab === 'flame' ? flameTrunkHeight() : 0;
  if (hadFocus) panel.focus();
}
