// A table that sorts by any column and grows on request.
/** @import { Child } from './dom.js' */
import { element, link, muted } from './dom.js';
import { digits, duration } from './format.js';

const PAGE_ROWS = 100;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} name
 * @property {(item: Item) => number | string} value
 * @property {'time' | 'count'} [unit] none for text
 * @property {(item: Item) => Child[]} [show] in place of the value
 * @property {string} [title]
 */

/** @template Item @param {Column<Item>} column @param {Item} item */
function tableCell({ value, unit, show }, item) {
  const exact = value(item);
  if (typeof exact === 'string') return element('td', {}, ...(show?.(item) ?? [exact]));
  const text = unit === 'count' ? digits(exact) : exact > 0 ? duration(exact) : '–';
  return element(
    'td',
    { className: 'r', title: digits(exact) + (unit === 'time' ? ' ns' : '') },
    ...(show?.(item) ?? [text]),
  );
}

/** @template Item @param {Column<Item>[]} columns @param {Item[]} items in their first order @param {string} ifEmpty */
export function sortableTable(columns, items, ifEmpty) {
  if (items.length === 0) return muted(ifEmpty);
  const body = element('tbody', {});
  let limit = PAGE_ROWS;

  const fill = () => {
    const more = link(`Show more of the other ${digits(items.length - limit)}`, () => {
      limit *= 4;
      fill();
    });
    body.replaceChildren(
      ...items.slice(0, limit).map((item) => element('tr', {}, ...columns.map((column) => tableCell(column, item)))),
      ...(items.length > limit ? [element('tr', {}, element('td', { colSpan: columns.length }, more))] : []),
    );
  };
  const heads = columns.map(({ name, value, unit, title = '' }) => {
    const sort = link(name, () => {
      const isAscending = head.ariaSort ? head.ariaSort === 'descending' : !unit;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = isAscending ? 'ascending' : 'descending';
      items.sort((a, b) => (Number(value(a) > value(b)) - Number(value(a) < value(b))) * (isAscending ? 1 : -1));
      fill();
    });
    /** @type {HTMLElement} */
    const head = element('th', { className: unit ? 'r' : '', title }, sort);
    return head;
  });
  fill();
  return element('table', {}, element('thead', {}, element('tr', {}, ...heads)), body);
}
