// Shows the picture at any zoom, with the outlines as shapes over it.

import { $, capital, element, isPressed, percent, setText } from "../page.js";
import { outlinesOn } from "./edits.js";
import { cleanShare, maskLayer } from "./mask.js";
import { isPlaying } from "./player.js";
import { editsOf, state, whenChanged } from "./state.js";

const MOST_ZOOM = 12;
const stage = $("#canvas");
const canvas = $("#picture");
const shapes = $("#outlines");
/** The part of the frame that fills the stage at zoom 1, and how the user has moved away from that. */
const camera = { box: null, zoom: 1, x: 0, y: 0 };
/** What a tool shows while it works: `polygons` for the chosen finding, a `box`, a `stroke`, a `cursor`. */
export const draft = {};
let framed = null;
let painted = [];

export function scale() {
  const [, , width, height] = camera.box;
  return camera.zoom * Math.min(stage.clientWidth / width, stage.clientHeight / height);
}

/** Points name pixels, so a pixel's centre lies half a pixel in from its corner. */
function toScreen([x, y], by = scale()) {
  return [stage.clientWidth / 2 + (x + 0.5 - camera.x) * by, stage.clientHeight / 2 + (y + 0.5 - camera.y) * by];
}

export function toPicture({ clientX, clientY }) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  const by = scale();
  return [camera.x - 0.5 + (clientX - left - width / 2) / by, camera.y - 0.5 + (clientY - top - height / 2) / by];
}

export function fit() {
  if (!state.picture) return;
  const [x, y, width, height] = state.picture.view;
  Object.assign(camera, { box: state.picture.view, zoom: 1, x: x + width / 2, y: y + height / 2 });
}

/** Zoom by `factor`, and bring the picture's `point` under the `pointer`. */
export function moveCamera(point, pointer, factor = 1) {
  camera.zoom = Math.min(MOST_ZOOM, Math.max(1, camera.zoom * factor));
  const [under, [x, y, width, height]] = [toPicture(pointer), camera.box];
  camera.x = Math.min(x + width, Math.max(x, camera.x + point[0] - under[0]));
  camera.y = Math.min(y + height, Math.max(y, camera.y + point[1] - under[1]));
  if (camera.zoom === 1) fit();
  draw();
}

/** From frame to frame of a video the camera stays, though the view's edge may waver by a few pixels. */
function frame(picture) {
  const isAlike = camera.box?.every((side, at) => Math.abs(side - picture.view[at]) <= 0.03 * picture.view[2]);
  const isSameScene = framed?.track === picture.track && framed.position === picture.position;
  const isNear = isSameScene && (isPlaying() || Math.abs(framed.at - picture.at) < 1);
  if (picture !== framed && !(isAlike && isNear)) fit();
  framed = picture;
}

function shape(tag, attributes) {
  const made = document.createElementNS(shapes.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const line = (points, by) => `M${points.map((point) => toScreen(point, by)).join("L")}`;
export const colourOf = (label) => state.contents.labels.find(({ name }) => name === label)?.colour ?? "#fff";

function outlineShapes(picture) {
  const by = scale();
  return [...outlinesOn(picture)].flatMap(([row, saved]) => {
    const isChosen = row === state.selected;
    const polygons = (isChosen && draft.polygons) || saved;
    const d = polygons.map((polygon) => `${line(polygon, by)}Z`).join("");
    const group = shape("g", { "data-id": row.id, "data-verdict": row.verdict ?? "", color: colourOf(row.label) });
    group.classList.toggle("chosen", isChosen);
    group.append(shape("path", { d, class: "edge" }), shape("path", { d, class: "outline" }));
    if (isChosen && stage.dataset.tool === "points") {
      const centres = polygons.flat().map((point) => toScreen(point, by));
      group.append(...centres.map(([cx, cy]) => shape("circle", { cx, cy, r: 4.5, class: "handle" })));
    }
    return group;
  });
}

function draftShapes() {
  const { box, stroke, cursor } = draft;
  const made = [];
  if (box) {
    const [[x1, y1], [x2, y2]] = box;
    made.push(shape("path", { d: `${line([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])}Z`, class: "box" }));
  }
  if (stroke) {
    const d = line([stroke.points[0], ...stroke.points]);
    made.push(shape("path", { d, class: stroke.erases ? "stroke erases" : "stroke", "stroke-width": 2 * stroke.radius * scale() }));
  }
  if (cursor) {
    const [cx, cy] = toScreen(cursor);
    made.push(shape("circle", { cx, cy, r: $("#brush-size").value, class: "cursor" }));
  }
  return made;
}

function paint(picture, layer) {
  const size = [stage.clientWidth, stage.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  const key = [picture, layer?.version, ...size, camera.zoom, camera.x, camera.y];
  if (key.every((part, at) => part === painted[at])) return;
  painted = key;
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.reset();
  const by = scale() * devicePixelRatio;
  context.setTransform(by, 0, 0, by, size[0] / 2 - camera.x * by, size[1] / 2 - camera.y * by);
  context.imageSmoothingQuality = isPlaying() || by >= 0.5 ? "low" : "medium";
  context.drawImage(picture.bitmap, ...picture.view);
  if (layer) context.drawImage(layer.canvas, 0, 0);
}

export function draw() {
  const { picture } = state;
  canvas.hidden = !picture;
  if (!picture) return shapes.replaceChildren();
  frame(picture);
  const isOutlined = isPressed($("#review-outline"));
  paint(picture, isOutlined && picture.mask ? maskLayer(picture) : null);
  shapes.replaceChildren(...(isOutlined && !picture.mask ? outlineShapes(picture) : []), ...draftShapes());
  $("#fit").hidden = camera.zoom === 1;
}

export function colourKey(tag, { name, colour }) {
  const key = element(tag, capital(name));
  key.className = "key";
  key.style.setProperty("--colour", colour);
  return key;
}

function showLegend() {
  const { labels } = state.contents;
  const legend = $("#legend");
  const shown = labels.length > 1 ? labels : [];
  if (legend.dataset.labels === JSON.stringify(shown)) return;
  legend.dataset.labels = JSON.stringify(shown);
  legend.replaceChildren(...shown.map((label) => colourKey("span", label)));
}

function caption({ picture, track, isCurrent }) {
  if (!picture || (!isCurrent && picture.track !== track.id)) return "";
  const isNegative = editsOf(picture).holds_polyp?.[picture.moment] === false;
  const share = picture.mask && `this frame is ${percent(cleanShare(picture))} clean`;
  return [picture.name, share, picture.note, isNegative && "holds no polyp"].filter(Boolean).join(" · ");
}

whenChanged(() => {
  stage.setAttribute("aria-busy", !state.isCurrent);
  setText($("#caption"), caption(state));
  showLegend();
  draw();
});
new ResizeObserver(() => state.track && draw()).observe(stage);
$("#fit").onclick = () => {
  fit();
  draw();
};
