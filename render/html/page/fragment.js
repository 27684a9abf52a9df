// Keeps the state in the address's fragment. Anyone may have written one, so what does not fit is dropped.
/** @import { Bar, Range, Topic } from './types.js' */
/** @import { State } from './state.js' */
import { data } from './data.js';
import { CHOICES, DEFAULTS, state } from './state.js';

/** @param {string | null} text */
function parseNumbers(text) {
  return text && /^\d+(-\d+)*$/.test(text) ? text.split('-').map(Number) : [];
}

/** @param {string | null} text @returns {Range | null} */
function parseRange(text) {
  const [from, to] = parseNumbers(text);
  return from >= data.from && from < to && to <= data.to ? [from, to] : null;
}

/** @param {string | null} text @returns {Bar | null} */
function parseBar(text) {
  const [thread, index] = parseNumbers(text);
  return index < data.bars[thread]?.key.length ? { thread, index } : null;
}

/** @param {string | null} text @returns {Topic | null} */
function parseTopic(text) {
  const { findings, locks, shapes, functions, goroutines } = data;
  const lists = { finding: findings, lock: locks, wait: shapes, function: functions, goroutines };
  const match = /^(finding|lock|wait|function|goroutines)-(\d+)$/.exec(text ?? '');
  if (!match) return null;
  const topic = { kind: /** @type {Topic['kind']} */ (match[1]), id: Number(match[2]) };
  return topic.id < lists[topic.kind].length ? topic : null;
}

/** @template {string} T @param {readonly T[]} choices @param {string | null} text */
function parseChoice(choices, text) {
  return choices.find((choice) => choice === text) ?? choices[0];
}

/** @returns {State} with the default's own `view` if the fragment has none */
export function readFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    view: parseRange(fields.get('view')) ?? DEFAULTS.view,
    range: parseRange(fields.get('range')),
    topic: parseTopic(fields.get('topic')),
    bar: parseBar(fields.get('bar')),
    via: parseBar(fields.get('via')),
    cursor: '',
    filter: fields.get('filter') ?? '',
    toggled: parseNumbers(fields.get('toggled')),
    root: parseNumbers(fields.get('root')),
    group: parseChoice(CHOICES.group, fields.get('group')),
    sort: parseChoice(CHOICES.sort, fields.get('sort')),
    tab: parseChoice(CHOICES.tab, fields.get('tab')),
    flame: parseChoice(CHOICES.flame, fields.get('flame')),
  };
}

export function writeFragment() {
  const { view, range, topic, bar, via, filter, toggled, root } = state;
  const choices = /** @type {(keyof typeof CHOICES)[]} */ (Object.keys(CHOICES));
  const fields = Object.entries({
    view: view.map(Math.round).join('-'),
    range: range?.join('-'),
    topic: topic && `${topic.kind}-${topic.id}`,
    bar: bar && `${bar.thread}-${bar.index}`,
    via: via && `${via.thread}-${via.index}`,
    filter,
    toggled: toggled.join('-'),
    root: root.join('-'),
    ...Object.fromEntries(choices.map((name) => [name, state[name] === DEFAULTS[name] ? '' : state[name]])),
  });
  history.replaceState(
    null,
    '',
    `#${new URLSearchParams(fields.flatMap(([name, text]) => (text ? [[name, text]] : [])))}`,
  );
}
