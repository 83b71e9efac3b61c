// One review: opens it, keeps it up to date, and gives it its keys and downloads.

import { $, api, element, request, setLink, setText, sleep, toggle } from "../page.js";
import { setOptions } from "./details.js";
import * as player from "./player.js";
import { cancelDrag, isDragging, listClasses, useClass, useTool } from "./pointer.js";
import "./procedure.js";
import { whenDone } from "./progress.js";
import "./rows.js";
import { catchUp, load, notify, state, travel, whenChanged, whenSaved } from "./state.js";
import "./timeline.js";
import { withdraw } from "./verdicts.js";

const CATCH_UP_MS = 1500;
const isOpen = ({ kind, decision }) => kind !== "snapshot" && !decision;

function jump(step, isWanted = () => true) {
  const { rows, selected, track } = state;
  const at = $("#position").valueAsNumber;
  const index = rows.indexOf(selected);
  const isBeyond = (row, place) => step * (selected ? place - index : row.track - track.id || row.best - at) > 0;
  const isNext = (row, place) => isBeyond(row, place) && isWanted(row);
  const next = step > 0 ? rows.find(isNext) : rows.findLast(isNext);
  player.choose(next ?? (isWanted === isOpen ? rows.find(isOpen) : selected));
}

async function undoOrRedo(isBack) {
  const where = await travel(isBack);
  if (!where) return;
  const row = state.rows.find(({ id }) => id === where.id);
  if (row && Math.abs(row.best - where.at) < 0.002) return player.choose(row);
  state.selected = row ?? null;
  player.seek(where.at, where.track);
}

function showTrack(id) {
  const first = state.rows.find((row) => row.track === id);
  state.selected = null;
  if (first) player.choose(first);
  else player.seek(0, id);
}

function showSummary(name, { skipped, passed_over, warnings, tracks, task, labels }) {
  $("#review").dataset.task = task;
  setText($("#review-name"), ($("#review-name").title = name));
  setText($("#findings-title"), task === "score" ? "Frames to check" : "Findings");
  setText($("#warnings"), warnings.join("\n"));
  setLink($("#report"), `/api/${state.path}/report.html`);
  setLink($("#annotations"), `/api/${state.path}/annotations.zip`);
  $("#track").hidden = tracks.length < 2;
  listClasses(task === "score" ? labels : []);
  const problems = [
    ...skipped.map(({ source, reason }) => `${source}: ${reason}`),
    ...passed_over.map((source) => `${source}: not an image, a video or a DICOM picture`),
  ];
  $("#problems").hidden = !problems.length;
  setText($("#problems summary"), `${problems.length} could not be read in full`);
  $("#problems ul").replaceChildren(...problems.slice(0, 200).map((text) => element("li", text)));
}

function tableLink([name, file]) {
  const href = `/api/${state.path}/files/${file}`;
  return Object.assign(element("a", `${name} table`), { className: "button", href, onclick: download });
}

let counted = null;

whenChanged(() => {
  const { rows, contents, track } = state;
  $("#undo").disabled = !state.done.length;
  $("#redo").disabled = !state.undone.length;
  if (rows !== counted) {
    counted = rows;
    const all = rows.filter(({ kind }) => kind !== "snapshot");
    setText($("#decided"), all.length ? `${all.length - all.filter(isOpen).length} of ${all.length} reviewed` : "");
    setText($("#headline"), contents.headline);
    $("#tables").replaceChildren(...Object.entries(contents.tables).map(tableLink));
    setOptions($("#track"), contents.tracks.map(({ name, id }) => [name, id]));
  }
  $("#track").value = track.id;
});

/** Through the page rather than the browser, which would save a refusal as if it were the file. */
async function download(event) {
  event.preventDefault();
  const link = event.currentTarget;
  if (link.ariaBusy === "true") return;
  link.ariaBusy = true;
  try {
    await whenSaved();
    const response = await request("GET", link.getAttribute("href").slice("/api/".length));
    const [, encoded, plain] = /filename\*=utf-8''(.+)|filename="(.+)"/.exec(response.headers.get("Content-Disposition"));
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: plain ?? decodeURIComponent(encoded) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    link.ariaBusy = false;
  }
}

for (const link of document.querySelectorAll("#review a[download]")) link.onclick = download;
$("#undo").onclick = () => undoOrRedo(true);
$("#redo").onclick = () => undoOrRedo(false);
$("#review-outline").onclick = () => {
  toggle($("#review-outline"));
  notify();
};
$("#track").onchange = ({ target }) => {
  target.blur();
  showTrack(Number(target.value));
};
$("#speed").onchange = ({ target }) => target.blur();
$("#rename").onclick = async () => {
  const name = prompt("Name", $("#review-name").textContent)?.trim();
  if (name) setText($("#review-name"), (await api("PUT", `${state.path}/name`, { name })).name);
};

const press = (selector) => () => $(selector).checkVisibility() && $(selector).click();
const resizeBrush = ({ key }) => $("#brush-size").stepUp(key === "]" ? 3 : -3);
const whenReady = (action) => (event) => {
  if ($("#review").hidden) return;
  if (!isDragging()) return action(event);
  if (event.key === "Escape") cancelDrag();
};

async function keepUp(signal) {
  while (!signal.aborted) {
    const problems = await catchUp().then(() => state.contents.warnings, (error) => [error.message]);
    if (!signal.aborted) setText($("#warnings"), problems.join("\n"));
    await sleep(CATCH_UP_MS);
  }
}

export const review = {
  keys: [
    [["a"], "Accept", press("#accept")],
    [["r"], "Not a polyp", press("#reject")],
    [["w"], "A polyp, with a wrong outline", press("#wrong-outline")],
    [["d"], "A duplicate of another finding", press("#duplicate")],
    [["x"], "This picture holds no polyp", press("#no-polyp")],
    [["Backspace"], "Take the verdict back", withdraw],
    [["u", "Ctrl+z"], "Undo", ({ shiftKey }) => undoOrRedo(!shiftKey)],
    [["y"], "Redo", press("#redo")],
    [["ArrowDown", "j"], "Next finding", () => jump(1)],
    [["ArrowUp", "k"], "Previous finding", () => jump(-1)],
    [["g"], "Next undecided finding", () => jump(1, isOpen)],
    [["ArrowRight"], "One frame on (with Shift, a long step)", ({ shiftKey }) => player.step(1, shiftKey)],
    [["ArrowLeft"], "One frame back", ({ shiftKey }) => player.step(-1, shiftKey)],
    [[" "], "Play or pause", player.playOrPause],
    [["v", "Escape"], "Look: choose and move", () => useTool("look")],
    [["n"], "Add a polyp with a box", press("[data-tool=add]")],
    [["q"], "Redraw the outline from a box", press("[data-tool=box]")],
    [["p"], "Points", press("[data-tool=points]")],
    [["b"], "Brush", press("[data-tool=brush]")],
    [["e"], "Eraser", press("[data-tool=eraser]")],
    [["[", "]"], "Smaller and larger brush", resizeBrush],
    [["1", "2", "3"], "The capsule class to paint", ({ key }) => useClass(key - 1)],
    [["s"], "Split the finding", press("#split")],
    [["c"], "The caecum is reached here", press("[data-mark=caecum_s] .set")],
    [["t"], "The withdrawal ends here", press("[data-mark=withdrawal_end_s] .set")],
    [["o"], "Outlines on or off", press("#review-outline")],
    [["0"], "Whole view, after zooming", press("#fit")],
  ].map(([keys, meaning, action]) => [keys, meaning, whenReady(action)]),

  async open(signal, id) {
    signal.addEventListener("abort", player.stop);
    await whenSaved();
    const record = await whenDone(signal, id, async () => {
      Object.assign(state, { path: `reviews/${id}`, track: null, selected: null, picture: null, isCurrent: false, rows: [] });
      await load(state.path);
    });
    if (!record) return;
    [$("#progress").hidden, $("#review").hidden] = [true, false];
    useTool("look");
    $("#rename").hidden = record.is_in_place;
    showSummary(record.name, state.contents);
    const first = state.rows.find(isOpen) ?? state.rows[0];
    if (first) player.choose(first);
    else player.seek(0, 0);
    await keepUp(signal);
  },
};
