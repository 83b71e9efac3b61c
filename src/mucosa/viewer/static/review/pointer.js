// Mouse, pen and fingers on the picture. One pointer uses the tool; two, or the wheel, zoom and move.

import { $, api, setText, toggle } from "../page.js";
import { outlinesOn } from "./edits.js";
import { isPlaying, pause } from "./player.js";
import { colourKey, draft, draw, moveCamera, toPicture } from "./stage.js";
import { notify, state, whenChanged } from "./state.js";
import { TOOLS } from "./tools.js";

const TAP = 6;
const stage = $("#canvas");
const pointers = new Map();
let gesture = null;

export const isDragging = () => gesture !== null;
const canDraw = () => state.isCurrent && state.picture.can_draw && !isPlaying();
const hasBrush = () => ["brush", "eraser"].includes(stage.dataset.tool);

export function useTool(name) {
  stage.dataset.tool = name;
  draft.cursor = null;
  if (["add", "box"].includes(name)) api("POST", "outlining");
  if (name !== "look") {
    pause();
    toggle($("#review-outline"), true);
  }
  notify();
}

export function useClass(index) {
  const buttons = [...$("#classes").children];
  if (!buttons[index]) return;
  for (const button of buttons) toggle(button, button === buttons[index]);
  useTool("brush");
}

export function listClasses(labels) {
  const buttons = labels.map((label, value) => Object.assign(colourKey("button", label), { value, onclick: () => useClass(value) }));
  for (const button of buttons) toggle(button, button === buttons[0]);
  $("#classes").replaceChildren(...buttons);
}

function chooseAt([x, y]) {
  const context = $("#picture").getContext("2d");
  context.resetTransform();
  const holds = (polygon) => context.isPointInPath(new Path2D(`M${polygon.join("L")}Z`), x, y);
  const [row] = [...outlinesOn(state.picture)].findLast(([, polygons]) => polygons.some(holds)) ?? [];
  if (row && state.isCurrent) state.selected = row;
  notify();
}

/** A drag moves the picture, and a tap chooses the finding under it. */
function look(start, event) {
  let isTap = true;
  return {
    move(_, pointer) {
      isTap &&= Math.hypot(pointer.clientX - event.clientX, pointer.clientY - event.clientY) < TAP;
      if (!isTap) moveCamera(start, pointer);
    },
    end: () => void (isTap && !state.picture.mask && chooseAt(start)),
  };
}

function pinch() {
  const measure = () => {
    const [a, b] = pointers.values();
    const middle = { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
    return { middle, span: Math.max(1, Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)) };
  };
  let last = measure();
  const held = toPicture(last.middle);
  return {
    move() {
      const now = measure();
      moveCamera(held, now.middle, now.span / last.span);
      last = now;
    },
    end() {},
  };
}

function clearDraft(own = draft) {
  for (const part of ["box", "stroke", "polygons"]) if (draft[part] === own[part]) draft[part] = null;
  draw();
}

export function cancelDrag() {
  gesture?.cancel?.();
  gesture = null;
  clearDraft();
}

stage.onpointerdown = (event) => {
  if (!state.picture || event.target.closest("button")) return;
  // A hand that rests on the glass neither draws nor zooms while the pen is down.
  if ([...pointers.values()].some(({ pointerType }) => pointerType === "pen")) return;
  if (event.pointerType === "pen") pointers.clear();
  pointers.set(event.pointerId, event);
  stage.setPointerCapture(event.pointerId);
  document.activeElement.blur();
  if (gesture) cancelDrag();
  const start = toPicture(event);
  const usesTool = canDraw() && event.button !== 1 && event.button !== 2;
  if (pointers.size > 1) gesture = pinch();
  else gesture = (usesTool && TOOLS[stage.dataset.tool].begin?.(start, event)) || look(start, event);
  draw();
};

stage.onpointermove = (event) => {
  if (!state.picture) return;
  draft.cursor = hasBrush() && event.pointerType !== "touch" ? toPicture(event) : null;
  if (pointers.has(event.pointerId)) {
    pointers.set(event.pointerId, event);
    gesture?.move(toPicture(event), event);
  }
  if (gesture || hasBrush()) draw();
};

stage.onpointerup = async (event) => {
  if (!pointers.delete(event.pointerId) || !gesture) return;
  const [ending, own] = [gesture, { ...draft }];
  gesture = null;
  try {
    // A new outline is there to be mended.
    if ((await ending.end()) === true) useTool("points");
  } finally {
    clearDraft(own);
  }
};

stage.onpointercancel = (event) => pointers.delete(event.pointerId) && cancelDrag();
stage.onpointerleave = () => {
  draft.cursor = null;
  draw();
};
stage.oncontextmenu = (event) => event.preventDefault();
stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (state.picture) moveCamera(toPicture(event), event, Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 500)));
  },
  { passive: false },
);

for (const button of $("#tools").children) button.onclick = () => useTool(button.dataset.tool);

whenChanged(() => {
  const { tool } = stage.dataset;
  const needsFinding = ["box", "points", "eraser"].includes(tool) && state.selected?.kind !== "finding";
  const isLocked = tool !== "look" && state.picture?.can_draw === false;
  for (const button of $("#tools").children) toggle(button, button.dataset.tool === tool);
  $("#brush-size").hidden = !hasBrush();
  const hint = isLocked ? "This picture cannot be drawn on" : needsFinding ? "Choose a finding first" : TOOLS[tool].hint;
  setText($("#hint"), hint);
});
stage.dataset.tool = "look";
