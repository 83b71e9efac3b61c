// What a review shows until its results are there.

import { $, api, capital, percent, setText, sleep } from "../page.js";
import { isSending, takeFiles, upload, uploads } from "./upload.js";

const POLL_MS = 200;
const WAITS = {
  uploading: "The upload has not finished.",
  queued: "Waiting for another review to finish",
  recording: "This examination is still being recorded",
};
let shownId = null;

function show(id, review) {
  const progress = (review.can_upload && uploads.get(id)) || review.progress;
  const isHalted = Boolean(review.can_upload) && !isSending(id);
  const error = isSending(id) && review.can_upload ? null : (progress?.error ?? review.error);
  const bar = $("#progress-bar");
  if (progress?.total) bar.value = progress.done / progress.total;
  else bar.removeAttribute("value");
  bar.hidden = Boolean(error) || isHalted;
  const doing = progress && `${progress.task}${progress.total ? ` · ${percent(bar.value)}` : ""}`;
  setText($("#progress-name"), review.name);
  setText($("#progress-text"), error ?? doing ?? WAITS[review.state] ?? capital(review.state));
  $("#progress-text").classList.toggle("bad", Boolean(error));
  $("#resume").hidden = !isHalted;
  $("#retry").hidden = !review.can_retry && !isHalted;
  setText($("#retry"), isHalted ? "Analyse what has arrived" : "Analyse again");
  $("#progress").hidden = false;
  shownId = id;
}

$("#retry").onclick = () => api("POST", `reviews/${shownId}/analysis`);
takeFiles($("#progress"), (files) => $("#resume").hidden || upload(shownId, files));

/** Resolves to the finished review once `open` has succeeded, or to null if the user goes elsewhere first. */
export async function whenDone(signal, id, open) {
  let name = decodeURIComponent(id);
  while (!signal.aborted) {
    let review;
    try {
      review = await api("GET", `reviews/${id}`);
      name = review.name;
      if (review.state === "done" && !signal.aborted) await open();
    } catch (error) {
      review = { name, error: error.message };
    }
    if (signal.aborted) break;
    if (review.state === "done") return review;
    show(id, review);
    await sleep(review.error ? 5 * POLL_MS : POLL_MS);
  }
  return null;
}
