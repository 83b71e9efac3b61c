// The second monitor: the state of the signal and of the recording, and the controls of the picture.

import { $, api, clock, isPressed, setText, toast, toggle } from "../page.js";
import { begin, endOnSecondPress } from "./examination.js";
import * as lists from "./lists.js";
import { root } from "./root.js";
import * as screen from "./screen.js";
import { nudge } from "./sensitivity.js";
import * as sound from "./sound.js";
import { control, forget, goOffline, isOffline, isRunning, onChange, receive, status } from "./status.js";
import { ageMs, watch } from "./stream.js";

const LATE_MS = 500;
const STATES = {
  live: { title: "Live" },
  still: { title: "Not moving", banner: "The picture is not changing", tune: "still" },
  delayed: { title: "Delayed", banner: "The picture is delayed" },
  connecting: { title: "Connecting", curtain: "Waiting for the first picture." },
  stalled: { title: "No signal", curtain: "No new picture is arriving.", tune: "lost" },
  lost: { title: "No signal", curtain: "Reconnecting…", tune: "lost" },
  offline: { title: "No connection", curtain: "The mucosa server does not answer. Reconnecting…", tune: "lost" },
  ended: { title: "End of video", curtain: "New examination plays it again." },
  none: { title: "No live source", curtain: "Start with one: mucosa serve camera:0\nRecordings open under Review." },
};
const announced = new Set();

function currentState() {
  if (isOffline) return "offline";
  if (!status) return "connecting";
  const frame = screen.current();
  if (["none", "lost", "ended"].includes(status.state)) return status.state;
  if (!frame) return status.state === "connecting" || root.dataset.state === "connecting" ? "connecting" : "stalled";
  if (frame.still) return "still";
  return ageMs(frame.captured_s) > LATE_MS + frame.patience_s * 1000 || screen.meters().delayMs > LATE_MS
    ? "delayed"
    : "live";
}

/** Why the source's pictures are not being kept, if they are not. */
function whyUnrecorded(state) {
  if (["offline", "none", "ended"].includes(state) || !status) return null;
  if (isRunning()) return status.examination.problem;
  return state === "connecting" ? null : "Begin with New examination.";
}

function showState() {
  const [previous, state] = [root.dataset.state, currentState()];
  const { title, curtain, banner, tune } = STATES[state];
  if (state !== previous) {
    if (tune && !(curtain && STATES[previous].curtain)) sound.play(tune);
    root.dataset.state = state;
    lists.show();
  }
  const unrecorded = whyUnrecorded(state);
  if (unrecorded && isRunning() && $("#unrecorded").hidden) sound.play("lost");
  $("#unrecorded").toggleAttribute("hidden", !unrecorded);
  setText($("#unrecorded span"), unrecorded ?? "");
  root.classList.toggle("unrecorded", Boolean(unrecorded));

  const frozen = status?.frozen ? "Frozen" : null;
  setText($("#signal"), state !== "live" ? title : unrecorded ? "Not recording" : (frozen ?? title));
  setText($("#curtain-title"), title);
  setText($("#curtain-detail"), [!isOffline && status?.reason, curtain].filter(Boolean).join("\n"));
  setText($("#banner"), frozen ?? banner ?? "");
  $("#banner").toggleAttribute("hidden", !frozen && !banner);
  root.classList.toggle("warned", Boolean(frozen ?? banner));
}

function showMeters() {
  const { rate, delayMs } = screen.current() ? screen.meters() : {};
  setText($("#rate"), rate?.toFixed(0) ?? "–");
  setText($("#delay"), delayMs?.toFixed(0) ?? "–");
}

function onFrame(header, paintPicture) {
  const isOutlined = isPressed($("#outline")) && header.outlines.length > 0;
  screen.draw(header, paintPicture, isOutlined);
  root.classList.toggle("found", isOutlined);
  // Each examination, and each time between two, numbers its findings from 1.
  if (!announced.has(header.examination)) announced.clear();
  const numbers = header.outlines.map(({ finding }) => finding);
  if (numbers.some((number) => !announced.has(number))) sound.play("finding");
  for (const heard of [header.examination, ...numbers]) announced.add(heard);
  showState();
}

function showStatus() {
  const examination = status?.examination;
  const isRecording = !isOffline && isRunning() && !examination.problem;
  setText($("#source"), status?.source ?? "");
  setText($("#elapsed"), examination ? clock(examination.elapsed_s) : "–");
  setText($("#recording"), isOffline ? "unknown" : isRecording ? "recording" : "not recording");
  $("#recording").classList.toggle("on", isRecording);
  const warning = (isRecording && examination.warning) || "";
  setText($("#recording-warning"), warning);
  $("#recording-warning").hidden = !warning;
  $("#freeze").disabled = isOffline || !status?.source;
  showFrozen();
  showState();
}

function showFrozen() {
  const [picture, frozen] = [$("#frozen-picture"), status?.frozen];
  root.classList.toggle("frozen", toggle($("#freeze"), Boolean(frozen)));
  picture.hidden = !frozen;
  if (frozen) lists.setSource(picture, `/api/live/frozen.jpg?marks=${isPressed($("#outline"))}&n=${frozen}`);
  else picture.removeAttribute("src");
}

function onOffline() {
  screen.clear();
  goOffline();
}

onChange(showStatus);
$("#freeze").onclick = () => control("PUT", "freeze", { frozen: !status?.frozen });
$("#snapshot").onclick = async () => toast(`Snapshot ${(await api("POST", "live/snapshots")).number} saved.`);
$("#outline").onclick = () => {
  toggle($("#outline"));
  showFrozen();
};
$("#sound").onclick = () => sound.enable(toggle($("#sound")));

export const live = {
  keys: [
    [[" "], "Freeze, or go back to live", () => $("#freeze").click()],
    [["s"], "Save a snapshot", () => $("#snapshot").click()],
    [["o"], "Outlines on or off", () => $("#outline").click()],
    [["m"], "Sound on or off", () => $("#sound").click()],
    [["+", "=", "ArrowUp"], "More sensitive", () => nudge(1)],
    [["-", "ArrowDown"], "Less sensitive", () => nudge(-1)],
    [["e"], "End the examination and save it (press twice)", endOnSecondPress],
    [["n"], "Begin a new examination", begin],
  ],
  open(signal) {
    screen.clear();
    forget();
    [root.dataset.state, root.hidden] = ["connecting", false];
    const timers = [setInterval(showState, 100), setInterval(showMeters, 500)];
    signal.addEventListener("abort", () => timers.forEach(clearInterval));
    return watch(signal, { onFrame, onStatus: receive, onOffline, wantedSize: screen.wantedSize });
  },
};
