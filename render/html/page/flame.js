// A flame graph of the range, with the outermost function on top.
import { data } from './data.js';
import { showTopic } from './actions.js';
import { element, muted } from './dom.js';
import { counted, duration, percent } from './format.js';
import { CHOICES, state, update } from './state.js';
import { totals } from './totals.js';

const MIN_SHARE = 0.003; // of the width: a few pixels
const TRUNK_SHARE = 0.9; // of the caller
const TRUNK_LEVELS_SHOWN = 3;
const LEVEL_HEIGHT = 19;
const MODE_LABELS = { running: 'Running', waiting: 'Waiting, without idle time', all: 'All waiting' };

/** @typedef {{value: number, colors: number[], children: Map<number, FlameNode>}} FlameNode by function */

/** @returns {FlameNode} */
const flameNode = () => ({ value: 0, colors: data.colors.map(() => 0), children: new Map() });

/** @param {FlameNode} root @param {number} stack @param {number} value @param {number} color */
function addToFlame(root, stack, value, color) {
  const { frames } = data.stacks[stack];
  let node = root;
  for (let i = frames.length; ; ) {
    node.value += value;
    node.colors[color] += value;
    if (--i < 0) return;
    const id = data.frames[frames[i]].function;
    const child = node.children.get(id) ?? flameNode();
    node.children.set(id, child);
    node = child;
  }
}

function buildFlame() {
  const root = flameNode();
  if (state.flame === 'running') {
    const running = data.colors.findIndex(({ name }) => name === 'running');
    for (const [stack, n] of totals().samplesByStack) addToFlame(root, stack, n, running);
    return root;
  }
  for (const [shape, { ns }] of totals().byShape) {
    const { stack, color } = data.shapes[shape];
    if (state.flame === 'all' || !data.colors[color].thin) addToFlame(root, stack, ns, color);
  }
  return root;
}

/** It has the colour of most of its time. @param {FlameNode} node @param {number[]} path @param {number} whole @param {number} left @param {number} width */
function flameBox(node, path, whole, left, width) {
  const id = path.at(-1);
  const name = id === undefined ? 'All' : data.functions[id].name;
  const amount = state.flame === 'running' ? counted(node.value, 'sample') : duration(node.value);
  const text = `${name} · ${amount}, ${percent(node.value, whole)}`;
  const color = data.colors[node.colors.indexOf(Math.max(...node.colors))];
  const onclick = () => {
    update({ root: path });
    if (id !== undefined && state.flame === 'running') showTopic({ kind: 'function', id });
  };
  const box = element(
    'button',
    { title: text, onclick, className: id !== undefined && data.functions[id].runtime ? 'runtime' : '' },
    text,
  );
  box.style.setProperty('--fill', `var(--${color.name})`);
  Object.assign(box.style, {
    left: `${100 * left}%`,
    width: `${100 * width}%`,
    top: `${path.length * LEVEL_HEIGHT}px`,
  });
  return box;
}

/** @param {FlameNode} root */
function layOutFlame(root) {
  const graph = element('div', { className: 'flame' });
  const pending = [{ node: root, path: /** @type {number[]} */ ([]), left: 0, width: 1 }];
  let depth = 0;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, path, width } = next;
    const isOnWay = path.every((id, i) => id === state.root[i]) && node.children.has(state.root[path.length]);
    let left = next.left;
    graph.append(flameBox(node, path, root.value, left, width));
    depth = Math.max(depth, path.length);
    const children = [];
    for (const [id, child] of [...node.children].sort((a, b) => b[1].value - a[1].value)) {
      const share = isOnWay ? Number(id === state.root[path.length]) : (width * child.value) / node.value;
      if (share >= MIN_SHARE) children.unshift({ node: child, path: [...path, id], left, width: share });
      left += share;
    }
    pending.push(...children);
  }
  graph.style.height = `${(depth + 1) * LEVEL_HEIGHT}px`;
  return graph;
}

/** How far to scroll, so that the graph opens just above its first fork and not on a trunk that says nothing. */
export function flameTrunkHeight() {
  let node = buildFlame();
  for (let depth = 0; ; depth++) {
    const whole = node.value;
    const next =
      node.children.get(state.root[depth]) ??
      [...node.children.values()].find(({ value }) => value >= whole * TRUNK_SHARE);
    if (!next) return Math.max(depth - TRUNK_LEVELS_SHOWN, 0) * LEVEL_HEIGHT;
    node = next;
  }
}

export function flamePanel() {
  const root = buildFlame();
  const modes = CHOICES.flame.map((flame) =>
    element(
      'button',
      { ariaPressed: String(flame === state.flame), onclick: () => update({ flame, root: [] }) },
      MODE_LABELS[flame],
    ),
  );
  const nothing = state.flame === 'running' ? 'No samples were taken here.' : 'Nothing waited here.';
  return element(
    'div',
    {},
    element('p', { className: 'buttons' }, ...modes),
    root.value > 0 ? layOutFlame(root) : muted(nothing),
  );
}
