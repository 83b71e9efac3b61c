// The slider. It stands at the server's level, except while a change is on its way there.

import { $, setText } from "../page.js";
import { root } from "./root.js";
import { control, isOffline, onChange, status } from "./status.js";

const slider = $("#sensitivity", root);
let wanted = null;

function show() {
  slider.disabled = isOffline || !status?.source;
  if (!status) return;
  const level = wanted ?? status.sensitivity;
  if (slider.valueAsNumber !== level) slider.value = level;
  setText($("#sensitivity-level"), `${status.sensitivity} of ${slider.max}`);
}

/** One request at a time, so that quick steps cannot arrive out of order. */
async function send() {
  const isSending = wanted !== null;
  wanted = slider.valueAsNumber;
  if (isSending) return;
  try {
    for (let sent = null; sent !== wanted; ) await control("PUT", "sensitivity", { level: (sent = wanted) });
  } finally {
    wanted = null;
    show();
  }
}

export function nudge(step) {
  if (slider.disabled) return;
  slider.valueAsNumber += step;
  return send();
}

slider.oninput = send;
onChange(show);
