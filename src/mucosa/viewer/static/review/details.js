// What is noted of the chosen finding: its label, size, site and histology; merging and splitting.

import { $, ApiError, capital, setText, toast } from "../page.js";
import { editOf, isWithin, merge, outlinesOn, removeFinding, splitInPieces, splitInTime } from "./edits.js";
import { timeText } from "./player.js";
import { change, editsOf, findingsOf, isVideo, notify, state, whenChanged } from "./state.js";

const fields = $("#details").elements;
const READERS = {
  label: (text) => text.trim() || null,
  size_mm(text) {
    const size = text.trim() ? Number(text.replace(",", ".").replace(/mm/i, "")) : null;
    if (size !== null && !(size > 0 && size <= 300)) throw new ApiError("Give the size as a number of millimetres, up to 300.");
    return size;
  },
  site: (text) => text || null,
  histology: (text) => text || null,
  note: (text) => text,
};
/** The finding that the fields show. What is typed belongs to it, even if the click that ends the typing chooses another. */
let shown = null;

/** `choices` are pairs of a text and a value. */
export function setOptions(select, choices) {
  if (select.dataset.choices === JSON.stringify(choices)) return;
  select.dataset.choices = JSON.stringify(choices);
  select.replaceChildren(...choices.map(([text, value]) => new Option(text, value)));
}

const named = (values) => [["–", ""], ...values.map((value) => [capital(value), value])];

$("#details").onchange = ({ target }) => {
  const [row, { name, value }] = [shown, target];
  if (target.tagName === "SELECT") target.blur();
  if (name === "merged_into") return change(row, (edits) => merge(edits, row, Number(value) || null));
  return change(row, (edits) => (editOf(edits, row.number)[name] = READERS[name](value)));
};
$("#details").onkeydown = ({ key, target }) => ["Enter", "Escape"].includes(key) && target.matches("input") ? target.blur() : undefined;

$("#split").onclick = async () => {
  const [{ picture }, row] = [state, shown];
  const polygons = outlinesOn(picture).get(row);
  const isElsewhere = polygons && picture.moment !== row.moment && isWithin(row, picture.at) && !row.merged_into;
  const split = polygons?.length > 1 ? splitInPieces : isElsewhere ? splitInTime : null;
  if (!split) {
    const cut = "cut the outline in two with the eraser";
    return toast(isVideo() ? `To split, go to the frame where the other polyp takes over, or ${cut}.` : `To split, first ${cut}.`);
  }
  let added;
  await change(row, (edits) => (added = split(edits, row, picture, polygons)));
  if (state.picture === picture) state.selected = findingsOf(row).find(({ number }) => number === added);
  notify();
};

const isOwnPictureOfAdded = (row) => row.origin !== "model" && state.picture?.moment === row.moment;

$("#remove").onclick = () => {
  const [row, { moment }] = [shown, state.picture];
  const isWhole = isOwnPictureOfAdded(row);
  return change(row, (edits) => (isWhole ? removeFinding(edits, row) : delete edits.findings[row.number].outlines[moment]));
};

whenChanged(() => {
  const { selected, contents, picture } = state;
  const row = selected?.kind === "finding" ? selected : null;
  const isAnother = row?.id !== shown?.id;
  if (isAnother && $("#details").contains(document.activeElement)) document.activeElement.blur();
  shown = row;
  $("#details").disabled = !row;
  const others = row ? findingsOf(row).filter((other) => other !== row && !other.merged_into) : [];
  const choices = others.map((other) => [isVideo() ? `${other.title}, ${timeText(other.start)}` : other.title, other.number]);
  setOptions(fields.merged_into, [["–", ""], ...choices]);
  setOptions(fields.site, named(contents.sites));
  setOptions(fields.histology, named(contents.histologies));
  setOptions($("#labels"), contents.labels.map(({ name }) => [name, name]));
  const edit = { ...(row && editsOf(row).findings[row.number]), label: row?.label };
  for (const name of [...Object.keys(READERS), "merged_into"]) {
    const isBusy = fields[name] === document.activeElement || state.saving;
    if (isAnother || !isBusy) fields[name].value = edit[name] ?? "";
  }
  $("#split").disabled = !state.isCurrent;
  $("#remove").disabled = !(state.isCurrent && edit.outlines?.[picture.moment]);
  setText($("#remove"), !row || row.origin === "model" ? "Undo mending" : isOwnPictureOfAdded(row) ? "Remove polyp" : "Remove outline");
});
