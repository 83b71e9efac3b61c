// The drawing tools. Each takes the point at which a drag begins, and returns how it goes on and ends.

import { $, api, toast } from "../page.js";
import { addFinding, outlinesOn, setOutline } from "./edits.js";
import { paintLine, paintedRuns, release } from "./mask.js";
import { draft, scale } from "./stage.js";
import { change, findingsOf, notify, state } from "./state.js";

const SMALLEST_BOX = 6;
/** In pixels of the screen: a finger is less exact than a mouse or a pen. */
const reachOf = ({ pointerType }) => (pointerType === "touch" ? 22 : 10) / scale();
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const chosenFinding = () => (state.selected?.kind === "finding" ? state.selected : null);
const brushRadius = () => $("#brush-size").valueAsNumber / scale();

function withinFrame(point, { size }) {
  return point.map((value, axis) => Math.round(10 * Math.min(size[axis] - 1, Math.max(0, value))) / 10);
}

/** Store the polygons that `make` resolves to, as the outline of `row`, or else as a new finding. */
async function keep(picture, row, make) {
  let added = null;
  await change(picture, async (edits) => {
    const { polygons } = await make(edits);
    if (!polygons.length) {
      if (row) toast("That would leave no outline. Reject or remove the finding instead.", true);
    } else if (row) setOutline(edits, row, picture.moment, polygons);
    else added = addFinding(edits, picture, polygons, { verdict: "accepted", label: state.contents.labels[0].name });
  });
  if (added && state.picture?.moment === picture.moment) {
    state.selected = findingsOf(picture).find(({ number }) => number === added);
    notify();
  }
}

function box(start, row) {
  const { picture } = state;
  const corners = (draft.box = [start, start].map((point) => withinFrame(point, picture)));
  return {
    move: (point) => (corners[1] = withinFrame(point, picture)),
    async end() {
      const [x, y] = [0, 1].map((axis) => Math.round(Math.min(corners[0][axis], corners[1][axis])));
      const [width, height] = [0, 1].map((axis) => Math.round(Math.abs(corners[0][axis] - corners[1][axis])));
      if (Math.min(width, height) * scale() < SMALLEST_BOX || Math.min(width, height) < 2) return false;
      await keep(picture, row, async () => {
        const body = { at: picture.at, box: [x, y, width + 1, height + 1] };
        const found = await api("POST", `${state.path}/tracks/${picture.track}/outline`, body);
        if (!found.is_seen) toast("The model sees no edge there, so this is the box's ellipse. Mend it by hand.");
        return found;
      });
      return true;
    },
  };
}

function nearestOnEdge(point, from, to) {
  const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
  const along = Math.min(1, Math.max(0, ((point[0] - from[0]) * dx + (point[1] - from[1]) * dy) / (dx * dx + dy * dy) || 0));
  return [from[0] + along * dx, from[1] + along * dy];
}

function nearest(polygons, point, placeOf) {
  const all = polygons.flatMap((polygon) => polygon.map((_, index) => ({ polygon, index, at: placeOf(polygon, index) })));
  return all.reduce((best, each) => (distance(each.at, point) < distance(best.at, point) ? each : best));
}

let lastTap = { time: -Infinity, at: [0, 0] };

/** Drag a point, or the line between two to get another. A double tap or an Alt-click takes one away. */
function points(start, event) {
  const [{ picture }, row] = [state, chosenFinding()];
  const polygons = structuredClone(outlinesOn(picture).get(row));
  if (!polygons || state.saving) return null;
  const corner = nearest(polygons, start, (polygon, index) => polygon[index]);
  const edge = nearest(polygons, start, (polygon, index) => nearestOnEdge(start, polygon.at(index - 1), polygon[index]));
  const reach = reachOf(event);
  if (distance(edge.at, start) > reach) return null;
  const isCorner = distance(corner.at, start) <= reach;
  const { polygon, index, at } = isCorner ? corner : edge;
  const isDoubleTap = event.timeStamp - lastTap.time < 400 && distance(lastTap.at, start) < reach;
  const removes = isCorner && (event.altKey || isDoubleTap) && polygon.length > 3;
  if (removes) polygon.splice(index, 1);
  else if (!isCorner) polygon.splice(index, 0, withinFrame(at, picture));
  let hasMoved = false;
  draft.polygons = polygons;
  return {
    move(point) {
      hasMoved ||= distance(point, start) > reach / 4;
      if (hasMoved && !removes) polygon[index] = withinFrame(at.map((value, axis) => value + point[axis] - start[axis]), picture);
    },
    async end() {
      const isChanged = hasMoved || removes || !isCorner;
      lastTap = { time: isChanged ? -Infinity : event.timeStamp, at: start };
      if (isChanged) await keep(picture, row, () => ({ polygons }));
    },
  };
}

/** Where no finding is chosen, the brush paints a new one. */
function brush(start, erases) {
  const [{ picture }, row] = [state, chosenFinding()];
  const shown = outlinesOn(picture).get(row);
  if ((erases && !shown) || (!row && state.saving)) return null;
  const stroke = (draft.stroke = { points: [withinFrame(start, picture)], radius: brushRadius(), erases });
  return {
    move: (point) => stroke.points.push(withinFrame(point, picture)),
    end: () =>
      keep(picture, row, (edits) => {
        const polygons = (row && edits.findings[row.number]?.outlines[picture.moment]) ?? shown ?? [];
        return api("POST", "strokes", { ...stroke, polygons, size: picture.size });
      }),
  };
}

let strokes = 0;

function paint(start) {
  const { picture } = state;
  const [radius, value] = [brushRadius(), Number($("#classes [aria-pressed=true]").value)];
  let last = start;
  strokes++;
  const move = (point) => paintLine(picture, last, (last = point), radius, value);
  const finish = () => --strokes || release();
  move(start);
  return {
    move,
    cancel: finish,
    async end() {
      const painted = paintedRuns();
      await change(picture, (edits) => Object.assign(edits, { painted, verdict: "accepted" })).finally(finish);
      state.selected ??= state.rows.find((row) => row.track === state.picture?.track && row.position === state.picture.position);
      notify();
    },
  };
}

const PEN_ERASER = 32;

export const TOOLS = {
  look: { hint: "" },
  add: { hint: "Drag a box around the polyp", begin: (start) => box(start, null) },
  box: { hint: "Drag a box around the chosen polyp", begin: (start) => chosenFinding() && box(start, chosenFinding()) },
  points: { hint: "Drag a point, or the line for a new one. Double-click a point to remove it", begin: points },
  brush: {
    hint: "Drag to paint",
    begin: (start, event) => (state.picture.mask ? paint(start) : brush(start, event.altKey || event.buttons === PEN_ERASER)),
  },
  eraser: { hint: "Paint to take away. Cut an outline in two, then Split, to make two polyps", begin: (start) => brush(start, true) },
};
