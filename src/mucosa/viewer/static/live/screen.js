// Draws live frames and their outlines, and measures how many appear and how late.

import { $ } from "../page.js";
import { root } from "./root.js";
import { ageMs } from "./stream.js";

const WINDOW_MS = 2000;
const canvas = $("#live-picture");
const context = canvas.getContext("2d", { alpha: false });
let newest = null;
let isPaintDue = false;
let painted = [];
let available = [0, 0];

/** The screen pixels that there are for the picture. The server sends it at that size. */
export const wantedSize = () => available.join("x");

/** Pixel for pixel where the size is right, which spares the browser any scaling. */
function fit() {
  const scale = Math.min(available[0] / canvas.width, available[1] / canvas.height);
  const width = Math.abs(scale - 1) < 0.005 ? canvas.width : canvas.width * scale;
  canvas.style.setProperty("--width", `${width / devicePixelRatio}px`);
}

new ResizeObserver(([{ contentRect }]) => {
  available = [contentRect.width, contentRect.height].map((side) => Math.floor(side * devicePixelRatio));
  fit();
}).observe($(".stage", root));

/** The outlines go on the picture's own canvas: a layer above it would be blended with every frame. */
export function draw(header, paintPicture, isOutlined) {
  const { width, height, outlines } = header;
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    fit();
  }
  paintPicture(context);
  if (isOutlined) outlines.forEach(drawOutline);
  newest = { ...header, drawnAt: performance.now() };
  if (!isPaintDue) requestAnimationFrame(notePaint);
  isPaintDue = true;
}

function drawOutline({ points, colour }) {
  const lineWidth = Math.max(2, canvas.height / 250);
  Object.assign(context, { lineJoin: "round", lineWidth, strokeStyle: colour });
  context.stroke(new Path2D(`M${points.join(" ")}Z`));
}

/** Runs as the browser paints, so a frame that was replaced before that is not counted. */
function notePaint() {
  isPaintDue = false;
  if (!newest) return;
  const paint = { at: performance.now(), delayMs: ageMs(newest.captured_s), index: newest.index };
  painted = [...painted.filter(({ at }) => paint.at - at < WINDOW_MS), paint];
  dispatchEvent(new CustomEvent("framepainted", { detail: paint }));
}

export function clear() {
  newest = null;
  painted = [];
}

/** The frame on screen, or null once its successor is overdue. This needs no word from the server. */
export function current() {
  return newest && performance.now() - newest.drawnAt < newest.patience_s * 1000 ? newest : null;
}

export function meters() {
  const delays = painted.map(({ delayMs }) => delayMs).filter((delay) => delay !== null);
  delays.sort((a, b) => a - b);
  return {
    rate: painted.length > 1 ? ((painted.length - 1) * 1000) / (painted.at(-1).at - painted[0].at) : null,
    delayMs: delays.length ? Math.max(0, delays[delays.length >> 1]) : null,
  };
}
