// The open review as the server has stored it. Nothing shows as decided until the server has said so.
//
// A place is what one set of edits is about: a whole video, one still, or one frame of a capsule study.

import { ApiError, api } from "../page.js";

export const state = {
  path: "",
  contents: null,
  /** Everything in the list: findings, "Nothing found", snapshots and capsule frames. */
  rows: [],
  track: null,
  selected: null,
  /** The picture on screen, and whether it is the one that was last asked for. */
  picture: null,
  isCurrent: false,
  saving: 0,
  done: [],
  undone: [],
};

const listeners = [];
let editsByPlace = new Map();
let changes = 0;
let queue = Promise.resolve();

export const whenChanged = (listener) => listeners.push(listener);
export const notify = () => state.track && listeners.forEach((listener) => listener());
export const whenSaved = () => queue;

const keyOf = ({ track, position }) => `${track}/${position}`;
export const isSamePlace = (a, b) => a.track === b.track && a.position === b.position;
export const editsOf = (place) => editsByPlace.get(keyOf(place)) ?? state.contents.no_edits;
export const rowsOf = (place) => state.rows.filter((row) => isSamePlace(row, place));
export const findingsOf = (place) => rowsOf(place).filter(({ kind }) => kind === "finding");
export const isVideo = () => state.track.kind === "video";

function setRows(rows) {
  state.rows = rows.sort((a, b) => a.track - b.track || a.position - b.position || a.start - b.start || a.id - b.id);
  const { selected } = state;
  if (selected) state.selected = rows.find(({ id }) => id === selected.id) ?? null;
}

export async function load(path) {
  const contents = await api("GET", `${path}/contents`);
  if (path !== state.path) return;
  Object.assign(state, { contents, done: [], undone: [] });
  state.track &&= contents.tracks[state.track.id] ?? contents.tracks[0];
  editsByPlace = new Map(contents.places.map((place) => [keyOf(place), place.edits]));
  changes = contents.changes;
  setRows([...contents.findings, ...contents.others]);
}

function take(update) {
  const changed = new Set(update.places.map(keyOf));
  for (const place of update.places) editsByPlace.set(keyOf(place), place.edits);
  for (const part of ["headline", "tables", "labels", "warnings"]) state.contents[part] = update[part];
  changes = update.changes;
  setRows([...state.rows.filter((row) => !changed.has(keyOf(row))), ...update.rows]);
}

/** Runs `job` after those before it, unless another review has been opened since. */
function inTurn(job) {
  const { path } = state;
  const outcome = queue.then(() => (path === state.path ? job(path) : undefined));
  queue = outcome.catch(() => {});
  return outcome;
}

async function fetchChanges(path) {
  const update = await api("GET", `${path}/changes?since=${changes}`);
  if (path !== state.path) return;
  if (update.opening !== state.contents.opening) await load(path);
  else if (update.changes !== changes) take(update);
  else return void (state.contents.warnings = update.warnings);
  notify();
}

/** Take in what other tabs and programs have decided. */
export const catchUp = () => inTurn(fetchChanges);

/** The server refuses edits that were made from anything but what it holds, so no tab overwrites another. */
async function store(path, place, before, edits) {
  const body = { opening: state.contents.opening, since: changes, position: place.position, before, edits };
  try {
    const update = await api("PUT", `${path}/tracks/${place.track}/edits`, body);
    if (path === state.path) take(update);
  } catch (error) {
    await fetchChanges(path).catch(() => {});
    throw error instanceof ApiError ? new ApiError(`Not saved. ${error.message}`) : error;
  }
}

async function saving(job) {
  state.saving++;
  notify();
  try {
    return await inTurn(job);
  } finally {
    state.saving--;
    notify();
  }
}

/** Store what `edit` makes of a copy of the place's edits. */
export function change(place, edit) {
  const where = { id: state.selected?.id, track: state.track.id, at: state.picture?.at ?? 0 };
  return saving(async (path) => {
    const before = editsOf(place);
    const edits = structuredClone(before);
    await edit(edits);
    if (JSON.stringify(edits) === JSON.stringify(before)) return;
    await store(path, place, before, edits);
    state.done.push({ place, before, after: editsOf(place), where });
    state.undone = [];
  });
}

/** Undo the last change, or make it again. Resolves to where the user was when they made it. */
export function travel(isBack) {
  return saving(async (path) => {
    const [from, to] = isBack ? [state.done, state.undone] : [state.undone, state.done];
    const step = from.at(-1);
    if (!step) return null;
    const [now, then] = isBack ? [step.after, step.before] : [step.before, step.after];
    if (JSON.stringify(now) !== JSON.stringify(editsOf(step.place))) {
      from.pop();
      throw new ApiError("That has since been changed in another tab, so it stays as it is.");
    }
    await store(path, step.place, now, then);
    to.push(from.pop());
    return step.where;
  });
}
