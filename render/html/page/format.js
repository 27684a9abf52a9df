// Numbers as Weft's reports print them.

const UNITS = ['ns', 'µs', 'ms', 's'];
const numberFormat = new Intl.NumberFormat('en-US');

/** @param {number} ns */
export function duration(ns) {
  let value = ns;
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < UNITS.length; unit++) value /= 1000;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${UNITS[unit]}`;
}

/** A point in time, with the digits that tell it from one `precision` away. @param {number} ns @param {number} precision */
export function instant(ns, precision) {
  const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(Math.max(precision, 1))), 0), 9);
  return `${(ns / 1e9).toFixed(decimals)} s`;
}

/** @param {number} n */
export function digits(n) {
  return numberFormat.format(n);
}

/** @param {number} n @param {string} noun */
export function counted(n, noun) {
  return `${digits(n)} ${noun}${n === 1 ? '' : 's'}`;
}

/** Only nothing is 0%, and only the whole is 100%. @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  if (share > 0 && share < 1) return '<1%';
  return share > 99 && part < whole ? '>99%' : `${share.toFixed(0)}%`;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
