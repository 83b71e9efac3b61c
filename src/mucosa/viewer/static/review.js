// One review: its findings, the decisions on them, and the downloads.

import { $, api, capital, element, fromTemplate, setLink, setText, toggle } from "./page.js";
import * as player from "./player.js";
import { whenDone } from "./progress.js";
import * as timeline from "./timeline.js";

const list = $("#review-findings");
const rows = new Map();
let path = "";
let tracks = [];
let findings = [];
let track = null;
let selected;
let saving = Promise.resolve();
let history = [];

const rowHeight = () => 4.75 * parseFloat(getComputedStyle(document.documentElement).fontSize);

function makeRow(index) {
  const finding = findings[index];
  const row = fromTemplate("#finding");
  row.style.setProperty("--row", index);
  $("img", row).src = `/api/${path}/findings/${finding.id}.jpg?size=200`;
  $("b", row).textContent = finding.title;
  $(".muted", row).textContent = row.title = finding.detail;
  row.onclick = () => select(finding);
  return row;
}

/** A folder of images can hold thousands of findings, so only the rows in sight exist. */
function showRows() {
  const first = Math.max(0, Math.floor(list.scrollTop / rowHeight()) - 2);
  const end = Math.min(findings.length, first + Math.ceil(list.clientHeight / rowHeight()) + 5);
  for (const [index, row] of rows) {
    if (index < first || index >= end) rows.delete(index) && row.remove();
  }
  for (let index = first; index < end; index++) {
    if (!rows.has(index)) rows.set(index, list.appendChild(makeRow(index)));
    const [row, { decision }] = [rows.get(index), findings[index]];
    row.setAttribute("aria-current", findings[index] === selected);
    row.dataset.decision = decision ?? "";
    setText($(".tag", row), capital(decision ?? ""));
  }
}

function showAll() {
  const decided = findings.filter(({ decision }) => decision).length;
  setText($("#decided"), findings.length ? `${decided} of ${findings.length} reviewed` : "");
  setLink($("#annotations"), decided && `/api/${path}/annotations.zip`);
  for (const button of ["#accept", "#reject"]) $(button).disabled = !selected;
  $("#undo").disabled = !history.length && !selected?.decision;
  timeline.paint(track, findings, selected);
  showRows();
}

function showTrack(id) {
  if (track?.id === id) return;
  track = tracks[id];
  $("#track").value = id;
  const keys = Object.entries(track.legend).map(([name, colour]) => {
    const key = element("span", capital(name));
    key.style.setProperty("--colour", colour);
    return key;
  });
  $("#legend").replaceChildren(...keys);
  player.load(path, track);
}

function select(finding) {
  if (!finding) return;
  showTrack(finding.track);
  player.seek(finding.best, finding);
  highlight(finding);
}

function highlight(finding) {
  selected = finding;
  const top = findings.indexOf(finding) * rowHeight();
  if (finding) list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + rowHeight() - list.clientHeight));
  showAll();
}

/** Only a finding that is on screen can be decided, so the selection follows the timeline. */
function followPosition() {
  const at = player.position();
  const isHere = (finding) =>
    finding.track === track.id && (track.kind === "video" ? finding.start <= at && at <= finding.end : finding.best === at);
  const here = selected && isHere(selected) ? selected : findings.find(isHere);
  if (track.kind !== "video" && here) select(here);
  else if (here !== selected) highlight(here);
}

function jump(step) {
  if (selected) return select(findings[findings.indexOf(selected) + step] ?? selected);
  const isAhead = (finding) => step * (finding.track - track.id || finding.best - player.position()) > 0;
  select(step > 0 ? findings.find(isAhead) : findings.findLast(isAhead));
}

/** Shown at once and sent in order; one that the server did not store is taken back. */
function store(finding, decision) {
  const [before, target] = [finding.decision, `${path}/findings/${finding.id}/decision`];
  finding.decision = decision;
  const stored = saving.then(() => api("PUT", target, { decision }));
  saving = stored.catch(() => {
    finding.decision = before;
    showAll();
  });
  return stored.then(() => {});
}

function decide(decision) {
  history.push([selected, selected.decision]);
  const stored = store(selected, decision);
  jump(1);
  return stored;
}

function undo() {
  const [finding, decision] = history.pop() ?? [selected, null];
  const stored = store(finding, decision);
  select(finding);
  return stored;
}

function showSummary(review, { headline, skipped }) {
  setText($("#review-name"), review.name);
  setText($("#headline"), headline);
  setText($("#findings-title"), review.task === "score" ? "Frames to check" : "Findings");
  setLink($("#report"), `/api/${path}/report.html`);
  $("#track").replaceChildren(...tracks.map(({ name, id }) => new Option(name, id)));
  $("#track").hidden = tracks.length < 2;
  $("#problems").hidden = !skipped.length;
  setText($("#problems summary"), `${skipped.length} could not be read in full`);
  const problems = skipped.slice(0, 200).map(({ source, reason }) => element("li", `${source}: ${reason}`));
  $("#problems ul").replaceChildren(...problems);
}

player.whenMoved(followPosition);
list.onscroll = showRows;
new ResizeObserver(showRows).observe(list);
$("#accept").onclick = () => decide("accepted");
$("#reject").onclick = () => decide("rejected");
$("#undo").onclick = undo;
$("#review-outline").onclick = () => {
  toggle($("#review-outline"));
  player.refresh();
};
$("#track").onchange = ({ target }) => {
  showTrack(Number(target.value));
  select(findings.find((finding) => finding.track === track.id));
  showAll();
};
for (const link of [$("#report"), $("#annotations")]) {
  link.onclick = async (event) => {
    event.preventDefault();
    await saving;
    Object.assign(document.createElement("a"), { href: link.href, download: "" }).click();
  };
}

const whenShown = (action) => (event) => $("#review").hidden || action(event);

export const review = {
  keys: [
    [["a"], "Accept the finding", () => $("#accept").click()],
    [["r"], "Reject the finding", () => $("#reject").click()],
    [["u"], "Undo the last decision", () => $("#undo").click()],
    [["ArrowDown", "j"], "Next finding", () => jump(1)],
    [["ArrowUp", "k"], "Previous finding", () => jump(-1)],
    [["ArrowRight"], "One frame on (with Shift, a long step)", ({ shiftKey }) => player.step(1, shiftKey)],
    [["ArrowLeft"], "One frame back", ({ shiftKey }) => player.step(-1, shiftKey)],
    [[" "], "Play or pause", player.playOrPause],
    [["o"], "Outline on or off", () => $("#review-outline").click()],
  ].map(([keys, meaning, action]) => [keys, meaning, whenShown(action)]),

  async open(signal, id) {
    signal.addEventListener("abort", player.pause);
    const record = await whenDone(signal, id);
    const contents = record && (await api("GET", `reviews/${id}/contents`));
    if (signal.aborted) return;
    ({ tracks, findings } = contents);
    [path, track, selected, history] = [`reviews/${id}`, null, undefined, []];
    rows.clear();
    list.replaceChildren();
    list.style.setProperty("--rows", findings.length);
    [$("#progress").hidden, $("#review").hidden] = [true, false];
    showSummary(record, contents);
    showTrack(0);
    select(findings.find(({ decision }) => !decision) ?? findings[0]);
    showAll();
  },
};
