// Unpacks the data that the file holds.
/** @import { Catalog, Series } from './types.js' */

const NEWLINE = 10;
const TAG_BITS = 2;
const SINGLE = 0;
const NEXT_SUM = 2;

async function inflate() {
  const text = atob(document.getElementById('data')?.textContent ?? '');
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes @param {number} offset @param {Float64Array} column @returns {number} the next offset */
function readVarints(bytes, offset, column) {
  let at = offset;
  for (let i = 0; i < column.length; i++) {
    let value = 0;
    let scale = 1;
    for (; bytes[at] >= 128; scale *= 128) value += (bytes[at++] - 128) * scale;
    column[i] = value + bytes[at++] * scale;
  }
  return at;
}

/** @param {Series} series @param {Float64Array} heads @param {number} origin */
function placeEntries({ key, start, end, length, count, who }, heads, origin) {
  let time = origin;
  for (let first = 0; first < key.length; ) {
    const from = time;
    let next = first;
    do time += length[next++];
    while (next < key.length && heads[next] % (1 << TAG_BITS) === NEXT_SUM);
    for (; first < next; first++) {
      key[first] = heads[first] >>> TAG_BITS;
      start[first] = from;
      end[first] = time;
      if (heads[first] % (1 << TAG_BITS) !== SINGLE) {
        count[first] = who[first];
        who[first] = 0;
      }
    }
  }
}

/** @param {Uint8Array} bytes @param {Catalog['series']} index @returns {Series[]} */
function readSeries(bytes, index) {
  const total = index.reduce((sum, [, n]) => sum + n, 0);
  const [heads, length, third, extra, start, end] = Array.from({ length: 6 }, () => new Float64Array(total));
  [heads, length, third, extra].reduce((offset, column) => readVarints(bytes, offset, column), 0);
  const [key, count, who] = [new Uint32Array(total), new Uint32Array(total), new Uint32Array(third)];
  let to = 0;
  return index.map(([origin, n]) => {
    const from = to;
    to += n;
    const series = {
      key: key.subarray(from, to),
      start: start.subarray(from, to),
      end: end.subarray(from, to),
      length: length.subarray(from, to),
      count: count.subarray(from, to),
      who: who.subarray(from, to),
      extra: extra.subarray(from, to),
    };
    placeEntries(series, heads.subarray(from, to), origin);
    return series;
  });
}

async function unpack() {
  const bytes = await inflate();
  const newline = bytes.indexOf(NEWLINE);
  /** @type {Catalog} */
  const catalog = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline)));
  const series = readSeries(bytes.subarray(newline + 1), catalog.series);
  return { ...catalog, bars: series.filter((_, i) => i % 2 === 0), samples: series.filter((_, i) => i % 2 === 1) };
}

// The picture would flash up meanwhile.
document.body.classList.add('unpacking');
export const data = await unpack().finally(() => document.body.classList.remove('unpacking'));
