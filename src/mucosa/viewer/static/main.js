// Chooses the view from the address, and hands it the keys.

import { live } from "./live/live.js";
import { $, ApiError, api, element, toast } from "./page.js";
import { library } from "./review/library.js";
import { review } from "./review/review.js";

const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", "Ctrl+z": "Ctrl+Z" };
const TAKES_KEYS = "select, textarea, input:not([type=range], [type=file], [type=checkbox])";
const commonKeys = [
  [["f"], "Full screen", toggleFullScreen],
  [["?"], "This list", showKeys],
];
let view = library;
let visit = new AbortController();

function route() {
  const [name, id] = location.hash.slice(1).split("/");
  visit.abort();
  visit = new AbortController();
  view = name === "live" ? live : id ? review : library;
  $("#tab-live").setAttribute("aria-current", view === live);
  $("#tab-reviews").setAttribute("aria-current", view !== live);
  for (const main of document.querySelectorAll("main")) main.hidden = true;
  view.open(visit.signal, id);
}

function toggleFullScreen() {
  return document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
}

function showKeys() {
  const rows = [...view.keys, ...commonKeys].flatMap(([keys, meaning]) => [
    element("dt", ...keys.map((key) => element("kbd", KEY_NAMES[key] ?? key.toUpperCase()))),
    element("dd", meaning),
  ]);
  $("#keys dl").replaceChildren(...rows);
  $("#keys").showModal();
}

addEventListener("keydown", (event) => {
  if (event.altKey || $("dialog[open]") || event.target.matches(TAKES_KEYS)) return;
  const letter = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const key = event.ctrlKey || event.metaKey ? `Ctrl+${letter}` : letter;
  const action = [...view.keys, ...commonKeys].find(([keys]) => keys.includes(key))?.[2];
  if (!action) return;
  event.preventDefault();
  // A key held down must not accept a whole list or take a hundred snapshots.
  if (!event.repeat || key.startsWith("Arrow")) action(event);
});
// Otherwise Space would also press whichever button was clicked last.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message, true);
  if (event.reason instanceof ApiError) event.preventDefault();
});
addEventListener("hashchange", route);
$("#fullscreen").onclick = $("#leave-fullscreen").onclick = toggleFullScreen;
$("#show-keys").onclick = showKeys;

if (!location.hash) {
  const { source } = await api("GET", "live");
  history.replaceState(null, "", source ? "#live" : "#reviews");
}
route();
