// Paints the strip under the picture: findings by decision, over a capsule study's shares.

import { $ } from "./page.js";

const COLOURS = { accepted: "#00e676", rejected: "#f87171", open: "#fbbf24" };
const canvas = $("#timeline canvas");
let shown = null;

export function paint(track, findings, selected) {
  shown = [track, findings, selected];
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (track.shares) paintShares(context, track, width, height * 0.78);
  const span = track.kind === "video" ? track.length : Math.max(1, track.length - 1);
  const least = 4 * devicePixelRatio;
  for (const finding of findings.filter((one) => one.track === track.id && one.label)) {
    const margin = finding === selected ? 0.22 : 0.38;
    const [top, bottom] = track.shares ? [0.84, 1] : [margin, 1 - margin];
    const left = Math.min((finding.start / span) * width, width - least);
    const length = Math.max(((finding.end - finding.start) / span) * width, least);
    context.fillStyle = COLOURS[finding.decision ?? "open"];
    context.fillRect(left, top * height, length, (bottom - top) * height);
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

new ResizeObserver(() => shown && paint(...shown)).observe(canvas);
