// The findings and the snapshots of the examination, newest first.

import { $, capital, clock, percent, setText } from "../page.js";
import { root } from "./root.js";
import { onChange, status } from "./status.js";

let shownId;

export function setSource(picture, url) {
  if (picture.getAttribute("src") !== url) picture.src = url;
}

/** Rows are kept and changed in place: repainting competes with the live picture. */
function fill(list, template, items, show) {
  while (list.children.length > items.length) list.firstElementChild.remove();
  while (list.children.length < items.length) list.prepend(template.content.firstElementChild.cloneNode(true));
  items.forEach((item, index) => show(list.children[items.length - 1 - index], item));
}

function showFinding(row, finding) {
  setSource($("img", row), `/api/live/findings/${finding.number}.jpg?v=${shownId}-${finding.picture}`);
  setText($("b", row), `${capital(finding.label)} ${finding.number}`);
  setText($(".muted", row), `${clock(finding.start_s)} · ${percent(finding.confidence)}`);
  const isInView = finding.in_view && ["live", "delayed"].includes(root.dataset.state);
  setText($(".tag", row), isInView ? "In view" : "");
  row.classList.toggle("in-view", isInView);
}

function showSnapshot(row, { number, time_s }) {
  setSource($("img", row), `/api/live/snapshots/${number}.jpg?v=${shownId}`);
  $("img", row).alt = `Snapshot ${number}`;
  setText($("span", row), clock(time_s));
}

export function show() {
  const { id, findings = [], snapshots = [] } = status?.examination ?? {};
  if (id !== shownId) for (const list of root.querySelectorAll("ol")) list.replaceChildren();
  shownId = id;
  setText($("#live-count"), findings.length);
  fill($("#live-findings"), $("#live-finding"), findings, showFinding);
  fill($("#live-snapshots"), $("#live-snapshot"), snapshots, showSnapshot);
  setText($("#snapshots-title .count"), snapshots.length);
  for (const part of ["#snapshots-title", "#live-snapshots"]) $(part).toggleAttribute("hidden", !snapshots.length);
}

onChange(show);
