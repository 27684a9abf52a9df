// The controls around the lanes, and the legend.
import { data } from './data.js';
import { setView, switchTheme, zoom } from './actions.js';
import { byId, element, link, swatch } from './dom.js';
import { counted, duration, instant, percent } from './format.js';
import { CHOICES, framedLock, state, update } from './state.js';
import { filteredThreads } from './totals.js';

const filterField = byId('filter', HTMLInputElement);
const menus = { group: byId('group', HTMLSelectElement), sort: byId('sort', HTMLSelectElement) };

function describeSums() {
  const summed = data.steps.reduce((sum, [from, to]) => sum + to - from, 0);
  const step = data.steps.reduce((longest, [from, to]) => Math.max(longest, to - from), 0);
  const where = data.findings.length > 0 ? 'around the findings' : 'around the middle of the run';
  return (
    `To stay small, this file keeps every switch only ${where}. The dotted ${percent(summed, data.to - data.from)} ` +
    `is summed in steps of ${duration(step)}, and a range there snaps to them.`
  );
}

export function setUpToolbar() {
  const sampled = data.goroutines.flatMap(({ counts }) =>
    counts.flatMap((bins, color) => (bins.length ? [color] : [])),
  );
  const used = [...new Set([...data.shapes.map(({ color }) => color), ...sampled])].sort((a, b) => a - b);
  byId('colors', HTMLElement).append(
    ...used.map((color) => element('span', {}, swatch(color), data.colors[color].label)),
  );
  byId('sums', HTMLElement).textContent = data.steps.length > 0 ? describeSums() : '';
  const hint = data.goroutines.some(({ shown }) => !shown) ? ' Filter by “goroutines” for every lane.' : '';
  byId('sampled', HTMLElement).textContent =
    data.goroutinesCaption && `“go” marks goroutines (sampled). ${data.goroutinesCaption}${hint}`;
  filterField.oninput = () => update({ filter: filterField.value });
  menus.group.onchange = () => update({ group: CHOICES.group[menus.group.selectedIndex], toggled: [] });
  menus.sort.onchange = () => update({ sort: CHOICES.sort[menus.sort.selectedIndex] });
  byId('zoom-in', HTMLElement).onclick = () => zoom(0.5);
  byId('zoom-out', HTMLElement).onclick = () => zoom(2);
  byId('zoom-all', HTMLElement).onclick = () => setView(data.from, data.to);
  byId('theme', HTMLElement).onclick = switchTheme;
  for (const tab of CHOICES.tab) byId(`tab-${tab}`, HTMLElement).onclick = () => update({ tab });
}

/** What the open tab covers. */
function describeScope() {
  const { range, filter, tab } = state;
  if (tab === 'report' || tab === 'picture') return ['Of the whole run'];
  const threads = filter ? `, ${counted(filteredThreads().length, 'thread')}` : '';
  if (!range) return [`Of the whole run${threads}. Drag along the time axis for a part.`];
  const [from, to] = range.map((time) => instant(time, (range[1] - range[0]) / 100));
  return [
    `Of ${duration(range[1] - range[0])}, from ${from} to ${to}${threads} `,
    link('Clear', () => update({ range: null })),
  ];
}

export function showToolbar() {
  if (filterField.value !== state.filter) filterField.value = state.filter;
  menus.group.selectedIndex = CHOICES.group.indexOf(state.group);
  menus.sort.selectedIndex = CHOICES.sort.indexOf(state.sort);
  for (const tab of CHOICES.tab) byId(`tab-${tab}`, HTMLElement).ariaPressed = String(tab === state.tab);
  byId('scope', HTMLElement).replaceChildren(...describeScope());
  byId('holder', HTMLElement).hidden = !data.locks[framedLock()]?.inTurns;
}
