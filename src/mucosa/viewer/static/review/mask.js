// A capsule frame's classes, as a tint over the picture that the brush can change.
//
// Masks travel as runs: [class, length, class, length, ...], row after row. 255 lies outside the view.

import { editsOf, state } from "./state.js";

const OUTSIDE = 255;
const [TINT, EDGE] = [70, 230];
const layer = { canvas: document.createElement("canvas"), version: 0 };
let shown = { runs: null };

export function maskLayer(picture) {
  const runs = editsOf(picture).painted ?? picture.mask;
  if (runs !== shown.runs && !(shown.isBeingPainted && shown.picture === picture)) {
    const [width, height] = picture.size;
    shown = { picture, runs, width, height, classes: new Uint8Array(width * height) };
    for (let run = 0, at = 0; run < runs.length; at += runs[run + 1], run += 2) {
      shown.classes.fill(runs[run], at, at + runs[run + 1]);
    }
    Object.assign(layer.canvas, { width, height });
    tint(0, 0, width, height);
  }
  return layer;
}

function tint(left, top, right, bottom) {
  const { classes, width } = shown;
  const colours = state.contents.labels.map(({ colour }) => colour.match(/\w\w/g).map((hex) => parseInt(hex, 16)));
  const image = new ImageData(right - left, bottom - top);
  for (let y = top, out = 0; y < bottom; y++) {
    for (let x = left, at = y * width + left; x < right; x++, at++, out += 4) {
      const own = classes[at];
      if (!own || own === OUTSIDE) continue;
      const isEdge = own !== classes[at - 1] || own !== classes[at + 1] || own !== classes[at - width] || own !== classes[at + width];
      image.data.set(colours[own], out);
      image.data[out + 3] = isEdge ? EDGE : TINT;
    }
  }
  layer.canvas.getContext("2d").putImageData(image, left, top);
  layer.version++;
}

/** Paint a line with round ends. The mask stays as painted until `release`. */
export function paintLine(picture, [x1, y1], [x2, y2], radius, value) {
  maskLayer(picture);
  shown.isBeingPainted = true;
  const { classes, width, height } = shown;
  const [left, top] = [Math.min(x1, x2), Math.min(y1, y2)].map((edge) => Math.max(0, Math.floor(edge - radius - 2)));
  const right = Math.min(width, Math.ceil(Math.max(x1, x2) + radius + 2));
  const bottom = Math.min(height, Math.ceil(Math.max(y1, y2) + radius + 2));
  const [dx, dy] = [x2 - x1, y2 - y1];
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const along = Math.min(1, Math.max(0, ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy) || 0));
      const isUnder = (x - x1 - along * dx) ** 2 + (y - y1 - along * dy) ** 2 <= radius ** 2;
      if (isUnder && classes[y * width + x] !== OUTSIDE) classes[y * width + x] = value;
    }
  }
  if (left < right && top < bottom) tint(left, top, right, bottom);
}

export function paintedRuns() {
  const runs = [];
  for (const value of shown.classes) {
    if (value === runs.at(-2)) runs[runs.length - 1]++;
    else runs.push(value, 1);
  }
  return runs;
}

/** Of the view, in the mask as it is stored. */
export function cleanShare(picture) {
  const runs = editsOf(picture).painted ?? picture.mask;
  const pixels = (isWanted) => runs.reduce((sum, length, at) => sum + (at % 2 && isWanted(runs[at - 1]) ? length : 0), 0);
  return pixels((value) => value === 0) / pixels((value) => value !== OUTSIDE);
}

/** From now on the mask is the stored one again, whether or not the painting was stored. */
export const release = () => (shown = { runs: null });
