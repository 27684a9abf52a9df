// Elements and canvases. Text goes into the page only as text nodes.
import { data } from './data.js';

/** @typedef {Node | string | null} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {...Child} children
 */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null));
  return node;
}

/** @template {HTMLElement} T @param {string} id @param {new () => T} type */
export function byId(id, type) {
  const node = document.getElementById(id);
  if (node instanceof type) return node;
  throw new Error(`the page has no ${id}`);
}

/** @param {string} text @param {() => void} onclick @param {string} [key] that does the same */
export function button(text, onclick, key) {
  return element('button', { onclick }, text, key ? element('kbd', {}, key) : null);
}

/** @param {string} text @param {() => void} onclick */
export function link(text, onclick) {
  return element('button', { className: 'link', onclick }, text);
}

/** @param {string} text */
export function muted(text) {
  return element('p', { className: 'muted' }, text);
}

/** @param {number} color */
export function swatch(color) {
  const { name, label, thin, hatched } = data.colors[color];
  const node = element('span', { className: thin ? 'swatch thin' : 'swatch', title: label });
  node.style.background = hatched
    ? `repeating-linear-gradient(135deg, var(--${name}-hatching) 0 1px, var(--${name}) 1px 4px)`
    : `var(--${name})`;
  return node;
}

/** Clears `canvas` for drawing in CSS pixels. @param {HTMLCanvasElement} canvas */
export function beginDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '12px system-ui, sans-serif';
  context.textBaseline = 'middle';
  context.imageSmoothingEnabled = false;
  return { context, width, height };
}

/** `text`, cut in the middle to fit. @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
export function fitText(context, text, width) {
  let fitted = text;
  for (let n = text.length; n > 0; ) {
    const measured = context.measureText(fitted).width;
    if (measured <= width) return fitted;
    n = Math.min(n - 1, Math.floor((n * width) / measured));
    fitted = `${text.slice(0, Math.ceil(n / 2))}…${text.slice(text.length - Math.floor(n / 2))}`;
  }
  return '';
}
