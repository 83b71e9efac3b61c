// What is noted of a whole recording: the caecum, the end of the withdrawal, and the Boston scores.

import { $, clock, setLink, setText } from "../page.js";
import { setOptions } from "./details.js";
import { seek } from "./player.js";
import { change, editsOf, isVideo, state, whenChanged } from "./state.js";

const marks = [...document.querySelectorAll(".mark")];
const scores = [...document.querySelectorAll("#boston select")];
const place = () => ({ track: state.track.id, position: 0 });
const set = (fields) => change(place(), (edits) => Object.assign(edits.marks, fields));

for (const mark of marks) {
  const name = mark.dataset.mark;
  $(".set", mark).onclick = () => set({ [name]: state.picture.at, ...(name === "caecum_s" && { caecum_not_reached: false }) });
  $(".go", mark).onclick = () => seek(editsOf(place()).marks[name]);
  $(".clear", mark).onclick = () => set({ [name]: null });
}
$("#not-reached").onchange = ({ target }) => set({ caecum_not_reached: target.checked });
for (const select of scores) {
  setOptions(select, [["–", ""], ...[3, 2, 1, 0].map((score) => [score, score])]);
  select.onchange = () => {
    select.blur();
    return set({ [select.name]: select.value ? Number(select.value) : null });
  };
}

function figures(given) {
  const boston = scores.map(({ name }) => given[name]);
  const hasBoth = given.caecum_s !== null && given.withdrawal_end_s !== null;
  return [
    hasBoth && `Withdrawal ${clock(given.withdrawal_end_s - given.caecum_s)}`,
    !boston.includes(null) && `Boston ${boston.reduce((sum, score) => sum + score)} of 9`,
  ].filter(Boolean).join(" · ");
}

whenChanged(() => {
  $("#procedure").hidden = !isVideo();
  if (!isVideo()) return;
  const given = editsOf(place()).marks;
  for (const mark of marks) {
    const at = given[mark.dataset.mark];
    $(".set", mark).disabled = !state.isCurrent;
    $(".go", mark).hidden = $(".clear", mark).hidden = at === null;
    setText($(".go", mark), clock(at ?? 0));
  }
  $("#not-reached").parentElement.hidden = given.caecum_s !== null;
  if (!state.saving) {
    $("#not-reached").checked = given.caecum_not_reached;
    for (const select of scores) if (select !== document.activeElement) select.value = given[select.name] ?? "";
  }
  setText($("#procedure-figures"), figures(given));
  $("#procedure-report").hidden = !state.track.report;
  setLink($("#procedure-report"), state.track.report && `/api/${state.path}/files/${state.track.report.split("/").map(encodeURIComponent).join("/")}`);
});
