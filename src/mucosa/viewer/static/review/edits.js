// What each action of a reviewer does to a place's edits, and the outlines that follow from them.

import { editsOf, findingsOf } from "./state.js";

const SHOWS_A_POLYP = ["accepted", "wrong_outline", "duplicate"];

export const showsPolyp = ({ verdict }) => SHOWS_A_POLYP.includes(verdict);
export const isWithin = ({ spans }, at, margin = 0.002) => spans.some(([from, to]) => from - margin <= at && at <= to + margin);
export const editOf = (edits, number) => (edits.findings[number] ??= {});

/** Each finding that has an outline on `picture`, as the reviewer left it or else as the model drew it. */
export function outlinesOn(picture) {
  const rows = findingsOf(picture);
  const found = new Map();
  for (const { number, polygons } of picture.outlines) {
    // The parts of a split finding share the model's outlines, each for its own time.
    const parts = rows.filter((row) => row.predicted === number);
    const row = parts.findLast((part) => isWithin(part, picture.at)) ?? parts[0];
    if (row) found.set(row, polygons);
  }
  for (const row of rows) {
    const drawn = editsOf(picture).findings[row.number]?.outlines[picture.moment];
    if (drawn) found.set(row, drawn);
  }
  return found;
}

export function setVerdict(edits, row, verdict) {
  Object.assign(editOf(edits, row.number), { verdict, merged_into: null });
  if (showsPolyp({ verdict })) withdrawNoPolyp(edits, row);
}

function withdrawNoPolyp(edits, row) {
  const moments = [row.moment, ...Object.keys(edits.findings[row.number].outlines ?? {})];
  for (const moment of moments) if (edits.holds_polyp[moment] === false) delete edits.holds_polyp[moment];
}

/** To mend an outline is to say that it is a polyp's. */
export function setOutline(edits, row, moment, polygons) {
  const edit = editOf(edits, row.number);
  edit.outlines = { ...edit.outlines, [moment]: polygons };
  const isMended = edit.verdict === "wrong_outline" && moment === row.moment;
  if (isMended || !(showsPolyp(edit) || edit.merged_into)) edit.verdict = "accepted";
  withdrawNoPolyp(edits, row);
}

/** Returns the new finding's number. */
export function addFinding(edits, picture, polygons, fields) {
  const number = 1 + Math.max(0, ...findingsOf(picture).map((row) => row.number), ...Object.keys(edits.findings));
  edits.findings[number] = { ...fields, moment: picture.moment, outlines: { [picture.moment]: polygons } };
  delete edits.holds_polyp[picture.moment];
  edits.nothing_found = null;
  return number;
}

export function removeFinding(edits, { number }) {
  const { split_from } = edits.findings[number];
  delete edits.findings[number];
  for (const edit of Object.values(edits.findings)) {
    if (edit.merged_into === number) edit.merged_into = null;
    if (edit.split_from === number) edit.split_from = split_from;
  }
}

/** With `into` null, the finding stands alone again. Whatever was merged into it goes along. */
export function merge(edits, row, into) {
  editOf(edits, row.number).merged_into = into;
  if (!into) return;
  for (const edit of Object.values(edits.findings)) if (edit.merged_into === row.number) edit.merged_into = into;
  withdrawNoPolyp(edits, row);
}

/** In a video, this frame and all beyond it, seen from the finding's own picture, become another finding. */
export function splitInTime(edits, row, picture, polygons) {
  const own = editOf(edits, row.number).outlines ?? {};
  const number = addFinding(edits, picture, polygons, { split_from: row.number, label: row.label });
  const side = Math.sign(picture.moment - row.moment);
  for (const moment of Object.keys(own).filter((moment) => side * (moment - picture.moment) >= 0)) {
    edits.findings[number].outlines[moment] = own[moment];
    delete own[moment];
  }
  return number;
}

/** An outline that the eraser has cut apart becomes a finding for each piece. */
export function splitInPieces(edits, row, picture, [first, ...others]) {
  setOutline(edits, row, picture.moment, [first]);
  return others.map((piece) => addFinding(edits, picture, [piece], { verdict: "accepted", label: row.label }))[0];
}

/** The findings whose own picture this is are then not polyps either. */
export function setNoPolyp(edits, picture) {
  edits.holds_polyp[picture.moment] = false;
  for (const row of findingsOf(picture)) if (row.moment === picture.moment) setVerdict(edits, row, "not_polyp");
}
