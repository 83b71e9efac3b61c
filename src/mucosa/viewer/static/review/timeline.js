// Paints the strip under the picture: findings by decision, over a study's shares or a video's clear view.

import { $ } from "../page.js";
import { editsOf, isVideo, state, whenChanged } from "./state.js";

const DECISIONS = { accepted: "#00e676", rejected: "#f87171", open: "#fbbf24" };
const SCENES = { clear: "#33465a", outside: "#0b0f14", lost: "#5b2323", unclear: "#1c2733" };
const MARKS = { caecum_s: "C", withdrawal_end_s: "End" };
const canvas = $("#timeline canvas");
let painted = [];

function paint() {
  const { track, rows, selected } = state;
  const key = [track, track?.scenes, rows, selected, canvas.clientWidth];
  if (!track || key.every((part, at) => part === painted[at])) return;
  painted = key;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const span = isVideo() ? track.length : Math.max(1, track.length - 1);
  const bar = (colour, from, to, top, bottom, least = 0) => {
    context.fillStyle = colour;
    const [left, right] = [from, to].map((at) => Math.round((at / span) * width));
    context.fillRect(Math.min(left, width - least), top * height, Math.max(right - left, least), (bottom - top) * height);
  };
  if (track.shares) paintShares(context, track, width, height * 0.78);
  track.scenes.forEach((scene, at, { length }) => bar(SCENES[scene] ?? SCENES.unclear, (at * span) / length, ((at + 1) * span) / length, 0, 1));
  for (const row of rows.filter((one) => one.track === track.id && one.kind !== "nothing")) {
    const margin = row === selected ? 0.28 : 0.4;
    const [top, bottom] = track.shares || row.kind === "snapshot" ? [0.84, 1] : [margin, 1 - margin];
    const colour = row.kind === "snapshot" ? "#fff" : DECISIONS[row.merged_into ? "accepted" : (row.decision ?? "open")];
    for (const [from, to] of row.spans) bar(colour, from, to, top, bottom, 4);
  }
  if (isVideo()) paintMarks(context, editsOf({ track: track.id, position: 0 }).marks, width / span, width, height);
}

function paintMarks(context, marks, pixelsASecond, width, height) {
  Object.assign(context, { fillStyle: "#2dd4bf", font: "bold 11px system-ui, sans-serif", textBaseline: "top" });
  for (const [name, text] of Object.entries(MARKS).filter(([name]) => marks[name] !== null)) {
    const x = Math.min(marks[name] * pixelsASecond, width - 2);
    context.fillRect(x, 0, 2, height);
    context.textAlign = x > width - 30 ? "right" : "left";
    context.fillText(text, x > width - 30 ? x - 3 : x + 5, 2);
  }
}

function paintShares(context, { shares, legend }, width, height) {
  const colours = Object.values(legend);
  const edge = (column) => Math.round((column * width) / shares.length);
  shares.forEach((stack, column) => {
    let top = height;
    stack.forEach((share, index) => {
      top -= share * height;
      context.fillStyle = colours[index];
      context.fillRect(edge(column), top, edge(column + 1) - edge(column), share * height);
    });
  });
}

whenChanged(paint);
new ResizeObserver(paint).observe(canvas);
