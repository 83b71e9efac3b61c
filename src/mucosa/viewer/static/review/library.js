// The start of a review: the drop zones, and the list of what the output folder holds.

import { $, api, capital, fromTemplate, setText, sleep } from "../page.js";
import { startReview, takeFiles } from "./upload.js";

const TASKS = { examination: "Live examination", segment: "Polyps", score: "Capsule study" };
const REFRESH_MS = 2000;
let listed = "";

function row(review) {
  const element = fromTemplate("#review-row");
  const when = new Date(review.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  $("a", element).href = review.state === "recording" ? "#live" : `#reviews/${encodeURIComponent(review.id)}`;
  $("b", element).textContent = review.name;
  $(".muted", element).textContent = `${TASKS[review.task]} · ${when}`;
  $(".tag", element).textContent = review.state === "done" ? outcome(review) : capital(review.state);
  $(".tag", element).dataset.state = review.state;
  $("button", element).classList.toggle("absent", review.is_in_place);
  $("button", element).onclick = async () => {
    if (!confirm(`Delete “${review.name}”, with its results and decisions, from the disk?`)) return;
    await api("DELETE", `reviews/${encodeURIComponent(review.id)}`);
    await refresh();
  };
  return element;
}

const outcome = ({ undecided }) => (undecided ? `${undecided.toLocaleString("en")} to review` : "Reviewed");

async function refresh() {
  const { reviews } = await api("GET", "reviews");
  if (JSON.stringify(reviews) === listed) return;
  listed = JSON.stringify(reviews);
  $("#review-list").replaceChildren(...reviews.map(row));
}

for (const zone of document.querySelectorAll(".drop[data-task]")) takeFiles(zone, (files) => startReview(zone.dataset.task, files));
// A file dropped beside a zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

async function showLimits() {
  if ($("#limits").textContent) return;
  const { upload_limit_bytes, upload_limit_files } = await api("GET", "about");
  $("#limits").textContent =
    `Up to ${upload_limit_bytes / 1e9} GB and ${upload_limit_files.toLocaleString("en")} files a review. ` +
    "Files go only to the computer that runs mucosa. To open a finished result where it lies, run: mucosa\u00a0review\u00a0FOLDER";
}

export const library = {
  keys: [],
  async open(signal) {
    $("#reviews").hidden = false;
    while (!signal.aborted) {
      const problem = await Promise.all([showLimits(), refresh()]).then(() => "", (error) => `${error.message} Trying again.`);
      setText($("#list-problem"), problem);
      await sleep(REFRESH_MS);
    }
  },
};
