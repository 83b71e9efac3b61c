// What a review shows until its results are there.

import { $, api, capital, percent, setText, sleep } from "./page.js";
import { uploads } from "./upload.js";

const POLL_MS = 200;
const WAITS = {
  uploading: "The upload has not finished. If its page was closed, drop the files in again.",
  queued: "Waiting for another review to finish",
  recording: "This examination is still being recorded",
};

function show(review) {
  const progress = uploads.get(review.id) ?? review.progress;
  const error = progress?.error ?? review.error;
  const bar = $("#progress-bar");
  if (progress?.total) bar.value = progress.done / progress.total;
  else bar.removeAttribute("value");
  bar.hidden = Boolean(error);
  const doing = progress && `${progress.task}${progress.total ? ` · ${percent(bar.value)}` : ""}`;
  setText($("#progress-name"), review.name);
  setText($("#progress-text"), error ?? doing ?? WAITS[review.state] ?? capital(review.state));
  $("#progress-text").classList.toggle("bad", Boolean(error));
  $("#retry").hidden = !review.can_retry;
  $("#retry").onclick = () => api("POST", `reviews/${review.id}/analysis`);
  $("#progress").hidden = false;
}

/** Resolves to the finished review, or to null if the user goes elsewhere first. */
export async function whenDone(signal, id) {
  while (true) {
    const review = await api("GET", `reviews/${id}`).catch((error) => ({ id, name: id, error: error.message }));
    if (signal.aborted) return null;
    if (review.state === "done") return review;
    show(review);
    await sleep(review.error ? 5 * POLL_MS : POLL_MS);
  }
}
