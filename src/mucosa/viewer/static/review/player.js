// Moves through a track: a video, whose positions are seconds, or a run of frames.
//
// The server decodes, so every format plays, and an outline is always on the frame that it belongs to.

import { $, api, clock, setText, sleep, toast } from "../page.js";
import { isWithin } from "./edits.js";
import { fetchAhead, fetchPicture, pictureOf, readyPicture } from "./pictures.js";
import { isVideo, notify, state, whenChanged } from "./state.js";

const STILLS_A_SECOND = 8;
const MOVING_SIDE = 1280;
const STAYS_CHOSEN_S = 2;
const slider = $("#position");
let wanted = null;
let isLoading = false;
let playing = null;

export const isPlaying = () => playing !== null;
export const timeText = (seconds) => `${clock(seconds + 0.001)}.${Math.floor(((seconds + 0.001) % 1) * 10)}`;
const lastPosition = () => (isVideo() ? state.track.length : state.track.length - 1);

function setTrack(id) {
  state.track = state.contents.tracks[id];
  Object.assign(slider, { max: lastPosition(), step: isVideo() ? "any" : 1 });
  if (!state.track.is_detailed) fetchDetails(state.track);
}

/** The timeline's strip. Without it the track can still be reviewed, so a failure waits for the next visit. */
async function fetchDetails(track) {
  track.is_detailed = true;
  Object.assign(track, await api("GET", `${state.path}/tracks/${track.id}`).catch(() => ({ is_detailed: false })));
  notify();
}

function show(picture) {
  Object.assign(state, { picture, isCurrent: true });
  notify();
}

/** One request at a time, always for the newest wish, so that scrubbing builds no queue. */
async function want(wish) {
  wanted = wish;
  if (isLoading) return;
  isLoading = true;
  for (let current; wanted && current !== wanted; ) {
    current = wanted;
    await current(() => current === wanted).catch((error) => current === wanted && fail(error));
  }
  isLoading = false;
}

function fail(error) {
  playing = null;
  Object.assign(state, { picture: null, isCurrent: false });
  toast(error.message, true);
  notify();
}

/** Choose a row, and show its own picture. */
export function choose(row) {
  if (!row) return;
  playing = null;
  setTrack(row.track);
  slider.value = row.best;
  Object.assign(state, { selected: row, isCurrent: false });
  const wish = (wanted = async () => {});
  const index = state.rows.indexOf(row);
  const neighbours = [1, 2, -1, 3].map((step) => state.rows[index + step]).filter(Boolean);
  const ready = readyPicture(row);
  if (ready) {
    show(ready);
    return void fetchAhead(neighbours);
  }
  notify();
  fetchAhead([]);
  showSoonest(row, () => wanted === wish).then(
    () => wanted === wish && fetchAhead(neighbours),
    (error) => wanted === wish && fail(error),
  );
}

/** Finding a frame in a long video takes a while, so the copy in the result stands in for it until then. */
async function showSoonest(row, isWanted) {
  if (isVideo() && row.kind === "finding" && row.origin === "model") {
    const stored = await fetchPicture(row.track, { at: row.best, stored: true }).catch(() => null);
    if (stored && isWanted()) show(stored);
    await sleep(60); // Someone who is leafing through the list has gone on by now.
  }
  if (!isWanted()) return;
  const picture = await pictureOf(row);
  if (isWanted()) show(picture);
}

export function seek(at, track = state.track.id) {
  playing = null;
  setTrack(track);
  slider.value = at;
  const position = slider.valueAsNumber;
  state.isCurrent = false;
  notify();
  want(async (isWanted) => {
    const picture = await fetchPicture(track, { at: position });
    // While the slider is dragged, pictures that are already behind it are still worth a glimpse.
    if (isWanted()) arrive(picture);
    else if (!state.isCurrent && !state.selected && state.track.id === track) Object.assign(state, { picture }) && notify();
  });
}

/** The choice follows the timeline, so that what is decided is what is seen. */
function arrive(picture) {
  const here = state.rows.filter((row) => row.track === picture.track && row.position === picture.position);
  const { selected } = state;
  if (isVideo()) {
    const inView = here.filter((row) => row.kind === "finding" && isWithin(row, picture.at));
    const isNear = here.includes(selected) && selected.kind === "finding" && isWithin(selected, picture.at, STAYS_CHOSEN_S);
    const stays = inView.includes(selected) || (isNear && !inView.length);
    state.selected = stays ? selected : (inView[0] ?? here.find(({ kind }) => kind === "nothing") ?? null);
  } else if (!here.includes(selected)) state.selected = here[0] ?? null;
  show(picture);
}

export function step(direction, isLong) {
  const { picture } = state;
  if (!isVideo()) return seek(slider.valueAsNumber + direction * (isLong ? 50 : 1));
  if (isLong) return seek(slider.valueAsNumber + direction * 5);
  if (!state.isCurrent) return;
  seek(direction > 0 ? (picture.next ?? picture.at) : picture.at - 0.001);
}

export function pause() {
  if (playing) seek(slider.valueAsNumber);
}

export function stop() {
  [playing, wanted] = [null, null];
  fetchAhead([]);
}

/** By the clock: a slow machine shows fewer frames, not slower ones. */
export function playOrPause() {
  if (playing) return pause();
  const run = (playing = {});
  const track = state.track.id;
  let at = slider.valueAsNumber < lastPosition() - 0.2 ? slider.valueAsNumber : 0;
  want(async () => {
    for (let then = performance.now(); playing === run; ) {
      const picture = await fetchPicture(track, { at, side: MOVING_SIDE });
      if (playing !== run) return;
      slider.value = picture.at;
      arrive(picture);
      if (picture.next === null) return pause();
      const rate = ($("#speed").value * (isVideo() ? 1 : STILLS_A_SECOND)) / 1000;
      await sleep(Math.min(200, (picture.next - at) / rate - (performance.now() - then)));
      const now = performance.now();
      at = isVideo() ? at + (now - then) * rate : picture.next;
      then = now;
    }
  });
}

whenChanged(() => {
  const at = slider.valueAsNumber;
  const text = isVideo()
    ? `${timeText(at)} / ${clock(state.track.length)}`
    : `${(at + 1).toLocaleString("en")} / ${state.track.length.toLocaleString("en")}`;
  setText($("#position-text"), text);
  setText($("#play"), playing ? "Pause" : "Play");
});
slider.oninput = () => {
  if (isVideo() && state.selected && !isWithin(state.selected, slider.valueAsNumber, STAYS_CHOSEN_S)) state.selected = null;
  if (!isVideo()) state.selected = null;
  seek(slider.valueAsNumber);
};
$("#play").onclick = playOrPause;
$("#step-back").onclick = () => step(-1);
$("#step-on").onclick = () => step(1);
