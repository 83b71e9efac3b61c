// The second monitor: the state of the signal, the findings so far, and the controls.

import { $, api, capital, clock, fromTemplate, isPressed, percent, setLink, setText, toast, toggle } from "../page.js";
import { root } from "./root.js";
import * as screen from "./screen.js";
import * as sound from "./sound.js";
import { ageMs, watch } from "./stream.js";

const LATE_MS = 500;
const CONFIRM_MS = 3000;
const STATES = {
  live: ["Live"],
  still: ["Not moving"],
  delayed: ["Delayed"],
  connecting: ["Connecting", "Waiting for the first picture."],
  stalled: ["No signal", "No new picture is arriving."],
  lost: ["No signal", "Reconnecting…"],
  offline: ["No connection", "The mucosa server does not answer. Reconnecting…"],
  ended: ["End of video", "Press N to play it again."],
  none: ["No live source", "Start with one: mucosa serve camera:0\nRecordings open under Review."],
};
const list = $("#live-findings");
let status = null;
let isOffline = false;
let announced = new Set();
let endAskedAt = -Infinity;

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

function showState() {
  const state = currentState();
  const [title, detail = ""] = STATES[state];
  const previous = root.dataset.state;
  if (state !== previous) {
    if (["stalled", "lost", "offline"].includes(state) && !STATES[previous][1]) sound.play("lost");
    root.dataset.state = state;
  }
  setText($("#signal"), status?.frozen && state === "live" ? "Frozen" : title);
  setText($("#curtain-title"), title);
  setText($("#curtain-detail"), [!isOffline && status?.reason, detail].filter(Boolean).join("\n"));
  const warning = status?.frozen
    ? "Frozen"
    : { still: "The picture is not changing", delayed: "The picture is delayed" }[state];
  setText($("#banner"), warning ?? "");
  $("#banner").toggleAttribute("hidden", !warning);
  root.classList.toggle("warned", Boolean(warning));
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
  const numbers = header.outlines.map(({ finding }) => finding);
  if (numbers.some((number) => !announced.has(number))) sound.play("finding");
  for (const number of numbers) announced.add(number);
  showState();
}

function onStatus(next) {
  const { examination } = next;
  if (!isOffline && JSON.stringify(next) === JSON.stringify(status)) return;
  if (examination?.id !== status?.examination?.id) {
    list.replaceChildren();
    announced = new Set();
  }
  if (next.sensitivity !== status?.sensitivity) $("#sensitivity").value = next.sensitivity;
  [status, isOffline] = [next, false];
  const isRunning = Boolean(examination?.running);
  setText($("#source"), next.source ?? "");
  setText($("#sensitivity-level"), `${next.sensitivity} of 9`);
  setText($("#elapsed"), examination ? clock(examination.elapsed_s) : "–");
  setText($("#recording"), isRunning ? (examination.problem ? "cannot record" : "recording") : "not recording");
  const warning = isRunning && (examination.problem ?? examination.warning);
  if (warning) toast(warning, true);
  $("#recording").classList.toggle("on", isRunning && !examination.problem);
  showFrozen();
  $("#end").hidden = !isRunning;
  $("#begin").hidden = isRunning || !next.source;
  $("#review-last").hidden = isRunning || !examination;
  setLink($("#review-last"), examination && `#reviews/${examination.id}`);
  $("#snapshot").disabled = !isRunning;
  for (const control of ["#freeze", "#sensitivity"]) $(control).disabled = !next.source;
  showFindings(examination?.findings ?? []);
  showState();
}

function showFrozen() {
  const [picture, frozen] = [$("#frozen-picture"), status?.frozen];
  root.classList.toggle("frozen", toggle($("#freeze"), Boolean(frozen)));
  picture.hidden = !frozen;
  if (frozen) setSource(picture, `/api/live/frozen.jpg?marks=${isPressed($("#outline"))}&n=${frozen}`);
  else picture.removeAttribute("src");
}

function setSource(picture, url) {
  if (picture.getAttribute("src") !== url) picture.src = url;
}

function showFindings(findings) {
  setText($("#live-count"), findings.length);
  while (list.children.length < findings.length) list.prepend(fromTemplate("#live-row"));
  findings.forEach((finding, index) => {
    const row = list.children[findings.length - 1 - index];
    const picture = `/api/live/findings/${finding.number}.jpg?v=${status.examination.id}-${finding.picture}`;
    setSource($("img", row), picture);
    setText($("b", row), `${capital(finding.label)} ${finding.number}`);
    setText($(".muted", row), `${clock(finding.start_s)} · ${percent(finding.confidence)}`);
    setText($(".tag", row), finding.in_view ? "In view" : "");
    row.classList.toggle("in-view", finding.in_view);
  });
}

function onOffline() {
  isOffline = true;
  screen.clear();
  $("#recording").classList.remove("on");
  setText($("#recording"), "unknown");
  showState();
}

function nudgeSensitivity(step) {
  $("#sensitivity").valueAsNumber += step;
  return $("#sensitivity").onchange();
}

function endOnSecondPress() {
  if ($("#end").hidden) return;
  const isConfirmed = performance.now() - endAskedAt < CONFIRM_MS;
  endAskedAt = isConfirmed ? -Infinity : performance.now();
  if (isConfirmed) $("#end").click();
  else toast("Press E again to end the examination.");
}

$("#sensitivity").onchange = () => api("PUT", "live/sensitivity", { level: $("#sensitivity").valueAsNumber });
$("#freeze").onclick = async () => onStatus(await api("PUT", "live/freeze", { frozen: !status?.frozen }));
$("#snapshot").onclick = async () => toast(`Snapshot ${(await api("POST", "live/snapshots")).number} saved.`);
$("#outline").onclick = () => {
  toggle($("#outline"));
  showFrozen();
};
$("#sound").onclick = () => sound.enable(toggle($("#sound")));
$("#begin").onclick = () => api("POST", "live/examination");
$("#end").onclick = async () => toast(`Saved in ${(await api("POST", "live/examination/end")).id}.`);

export const live = {
  keys: [
    [[" "], "Freeze, or go back to live", () => $("#freeze").click()],
    [["s"], "Save a snapshot", () => $("#snapshot").click()],
    [["o"], "Outlines on or off", () => $("#outline").click()],
    [["m"], "Sound on or off", () => $("#sound").click()],
    [["+", "=", "ArrowUp"], "More sensitive", () => nudgeSensitivity(1)],
    [["-", "ArrowDown"], "Less sensitive", () => nudgeSensitivity(-1)],
    [["e"], "End the examination and save it (press twice)", endOnSecondPress],
    [["n"], "Begin a new examination", () => $("#begin").hidden || $("#begin").click()],
  ],
  open(signal) {
    screen.clear();
    [root.dataset.state, root.hidden] = ["connecting", false];
    const timers = [setInterval(showState, 100), setInterval(showMeters, 500)];
    signal.addEventListener("abort", () => timers.forEach(clearInterval));
    return watch(signal, { onFrame, onStatus, onOffline, wantedSize: screen.wantedSize });
  },
};
