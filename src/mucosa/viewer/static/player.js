// The picture and timeline of a review. A track is a video (positions in seconds) or a run of frames.

import { $, clock, isPressed, setText, toast } from "./page.js";

const FRAME_MS = 100;
const video = $("#video");
const picture = $("#picture");
const slider = $("#position");
let base = "";
let track = null;
let finding = null;
let frameTimer = null;
let wanted = null;
let isLoading = false;
let onMove = () => {};

/** `listener` hears of each position that the user goes to, other than by choosing a finding. */
export const whenMoved = (listener) => (onMove = listener);
export const position = () => slider.valueAsNumber;

const isVideo = () => track.kind === "video";
const isPlaying = () => frameTimer !== null || !video.paused;

export function load(reviewPath, next) {
  pause();
  [base, track] = [`/api/${reviewPath}`, next];
  Object.assign(slider, { max: isVideo() ? track.length : track.length - 1, step: isVideo() ? "any" : 1 });
  video.hidden = !isVideo();
  picture.removeAttribute("src");
  isLoading = false;
  if (isVideo()) video.src = `${base}/files/${track.video.split("/").map(encodeURIComponent).join("/")}`;
  else video.removeAttribute("src");
  seek(0);
}

/** Go to a position; with a finding, show its own picture, in which it alone is marked. */
export function seek(to, atFinding = null) {
  slider.value = to;
  finding = atFinding;
  if (finding) pause();
  if (isVideo()) video.currentTime = position();
  refresh();
  if (!finding) onMove();
}

export function step(direction, isLong) {
  pause();
  const length = isVideo() ? (isLong ? 5 : track.length / track.frames) : isLong ? 50 : 1;
  seek(position() + direction * length);
}

export function refresh() {
  const marks = `marks=${isPressed($("#review-outline"))}`;
  picture.hidden = isVideo() && !finding;
  if (finding) showPicture(`${base}/findings/${finding.id}.jpg?${marks}`);
  else if (!isVideo()) showPicture(`${base}/tracks/${track.id}/frames/${position()}.jpg?${marks}`);
  setText($("#caption"), track.names?.[position()] ?? (finding ? `${finding.title}, best frame` : ""));
  showPosition();
}

function showPosition() {
  const text = isVideo()
    ? `${clock(position())}.${Math.floor((position() % 1) * 10)} / ${clock(track.length)}`
    : `${(position() + 1).toLocaleString("en")} / ${track.length.toLocaleString("en")}`;
  setText($("#position-text"), text);
}

/** One request at a time, always for the newest position, so that scrubbing builds no queue. */
function showPicture(url) {
  wanted = url;
  if (isLoading || picture.getAttribute("src") === url) return;
  isLoading = true;
  picture.src = url;
}

export function playOrPause() {
  if (isPlaying()) return pause();
  seek(position() < slider.max - 0.01 ? position() : 0);
  if (isVideo()) video.play().catch(() => {});
  else frameTimer = setInterval(nextFrame, FRAME_MS);
  setText($("#play"), "Pause");
}

function nextFrame() {
  if (slider.value === slider.max) pause();
  else if (!isLoading) seek(position() + 1);
}

export function pause() {
  video.pause();
  clearInterval(frameTimer);
  frameTimer = null;
  setText($("#play"), "Play");
}

picture.onload = picture.onerror = ({ type }) => {
  isLoading = false;
  if (type === "error") toast("This frame could not be loaded.", true);
  showPicture(wanted);
};
video.ontimeupdate = () => {
  if (video.paused) return;
  slider.value = video.currentTime;
  showPosition();
  onMove();
};
video.onended = pause;
video.onerror = () => toast("This browser cannot play the video. The findings can still be reviewed.", true);
slider.oninput = () => seek(position());
$("#play").onclick = playOrPause;
