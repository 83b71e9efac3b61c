// Beginning, naming and ending an examination.

import { $, api, setLink, toast } from "../page.js";
import { root } from "./root.js";
import { control, isOffline, isRunning, onChange, status } from "./status.js";

const CONFIRM_MS = 3000;
const SETTLE_MS = 800;
const [beginButton, endButton, nameField] = ["#begin", "#end", "#examination-name"].map((id) => $(id, root));
/** The id of the running examination that the controls stand for, or null between two. */
let shownId;
let settling = null;
let endAskedAt = -Infinity;
let isBeginning = false;
let endingId = null;
let naming = Promise.resolve();
let shownName = "";

const about = (id) => `id=${encodeURIComponent(id)}`;

function show() {
  const examination = status?.examination;
  const id = isRunning() ? examination.id : null;
  if (id !== shownId) {
    // One button takes the place of the other, under a finger that may be about to tap again.
    if (shownId !== undefined) settle();
    [shownId, endAskedAt, shownName, nameField.value] = [id, -Infinity, "", ""];
  }
  endButton.hidden = !id;
  beginButton.hidden = Boolean(id) || !status?.source;
  beginButton.disabled = endButton.disabled = isOffline || settling !== null;
  $("#review-last").hidden = Boolean(id) || !examination;
  setLink($("#review-last"), examination && `#reviews/${examination.id}`);
  $("#snapshot").disabled = isOffline || !id;

  const name = id && examination.name !== status.source ? examination.name : "";
  if (name !== shownName && document.activeElement !== nameField) nameField.value = shownName = name;
  nameField.hidden = !status?.source;
  nameField.placeholder = nameField.ariaLabel = id ? "Name this examination" : "Name the next examination";
}

function settle() {
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    show();
  }, SETTLE_MS);
}

export async function begin() {
  if (beginButton.hidden || isBeginning) return;
  isBeginning = true;
  await control("POST", "examination", { name: nameField.value }).finally(() => (isBeginning = false));
}

async function end() {
  const id = shownId;
  if (!id || id === endingId) return;
  endingId = id;
  try {
    await naming;
    toast(`Saved in ${(await api("POST", `live/examination/end?wait_s=0&${about(id)}`)).id}.`);
  } finally {
    if (endingId === id) endingId = null;
  }
}

export function endOnSecondPress() {
  if (!shownId) return;
  const isConfirmed = performance.now() - endAskedAt < CONFIRM_MS;
  endAskedAt = isConfirmed ? -Infinity : performance.now();
  return isConfirmed ? end() : toast("Press E again to end the examination.");
}

/** A name that is refused is taken back. */
async function rename(id, name) {
  try {
    await control("PUT", `examination/name?${about(id)}`, { name });
  } catch (error) {
    toast(error.message, true);
  }
  if (id === shownId) shownName = null;
  show();
}

// The second click of a double click counts for nothing, however late the system lets it come.
beginButton.onclick = (event) => event.detail > 1 || begin();
endButton.onclick = (event) => event.detail > 1 || end();
nameField.onchange = () => {
  const [id, name] = [shownId, nameField.value];
  if (id) naming = naming.then(() => rename(id, name));
};
// Leaving the field hands the keys back to the controls.
nameField.onkeydown = (event) => {
  if (["Enter", "Escape"].includes(event.key) && !event.isComposing) nameField.blur();
};
onChange(show);
