// The verdict buttons. They work only on a picture that has been on screen long enough to be seen.

import { $, setText, toggle } from "../page.js";
import { outlinesOn, setNoPolyp, setVerdict, showsPolyp } from "./edits.js";
import { choose, isPlaying } from "./player.js";
import { change, editsOf, isSamePlace, isVideo, notify, state, whenChanged } from "./state.js";

const SEEN_AFTER_MS = 300;
const WORDS = {
  finding: ["Accept", "Not a polyp"],
  nothing: ["No polyp", "Missed one"],
  frame: ["Mask is right", "Mask is wrong"],
};
const BUTTONS = { accepted: "#accept", not_polyp: "#reject", wrong_outline: "#wrong-outline", duplicate: "#duplicate" };
let seen = { subject: null, isSeen: false, timer: null };

const kindInView = () => (state.track.kind === "study" ? "frame" : state.selected?.kind);

function isDecidable() {
  const { picture, selected, isCurrent } = state;
  if (!isCurrent || isPlaying()) return false;
  return kindInView() === "finding" ? outlinesOn(picture).has(selected) : kindInView() in WORDS;
}

/** The clock starts when another subject's picture is there, so a doubled key press or tap decides only one. */
function watchSubject() {
  const { picture, selected, isCurrent, path } = state;
  const subject = isCurrent ? `${path}/${picture.track}/${picture.position}/${picture.mask ? "" : selected?.id}` : null;
  if (subject === seen.subject) return;
  clearTimeout(seen.timer);
  const becomeSeen = () => Object.assign(seen, { isSeen: true }) && notify();
  seen = { subject, isSeen: false, timer: subject && setTimeout(becomeSeen, SEEN_AFTER_MS) };
}

/** Store, and go on to the next row, unless the user has gone elsewhere meanwhile. */
async function decide(edit, isNext = () => true) {
  const { picture, selected } = state;
  await change(picture, edit);
  if (!selected || state.selected?.id !== selected.id) return;
  const later = state.rows.slice(state.rows.indexOf(state.selected) + 1);
  choose(later.find((row) => row.kind !== "snapshot" && isNext(row)));
}

function give(verdict) {
  const [row, kind, isRight] = [state.selected, kindInView(), verdict === "accepted"];
  if (kind === "finding") return decide((edits) => setVerdict(edits, row, verdict));
  if (kind === "frame") return decide((edits) => (edits.verdict = isRight ? "accepted" : "rejected"));
  const word = isVideo()
    ? (edits) => (edits.nothing_found = isRight ? "confirmed" : "disputed")
    : (edits) => (edits.holds_polyp[0] = !isRight);
  // Whoever says that a polyp was missed will want to outline it.
  return isRight ? decide(word) : change(row, word).then(() => $("[data-tool=add]").click());
}

function toggleNoPolyp() {
  const { picture, selected } = state;
  const { moment } = picture;
  if (editsOf(picture).holds_polyp[moment] === false) return change(picture, (edits) => delete edits.holds_polyp[moment]);
  const edit = (edits) => setNoPolyp(edits, picture);
  if (selected?.moment !== moment || (isVideo() && selected.kind !== "finding")) return change(picture, edit);
  return decide(edit, (row) => !isSamePlace(row, picture) || row.moment !== moment);
}

export function withdraw() {
  const [{ picture, selected }, kind] = [state, kindInView()];
  if (!isDecidable()) return;
  return change(picture, (edits) => {
    if (kind === "finding") setVerdict(edits, selected, null);
    else if (kind === "frame") edits.verdict = null;
    else if (isVideo()) edits.nothing_found = null;
    else delete edits.holds_polyp[0];
  });
}

/** The second click of a double click would land on the next finding. */
const once = (action) => (event) => event.detail > 1 || action();

for (const [verdict, button] of Object.entries(BUTTONS)) $(button).onclick = once(() => give(verdict));
$("#no-polyp").onclick = once(toggleNoPolyp);
$("#unpaint").onclick = () => change(state.picture, (edits) => Object.assign(edits, { painted: null, verdict: null }));

whenChanged(() => {
  watchSubject();
  const { picture, selected, isCurrent } = state;
  const [kind, isReady] = [kindInView(), seen.isSeen && !state.saving];
  const isPolypHere = isCurrent && !picture.mask && [...outlinesOn(picture).keys()].some(showsPolyp);
  const hasPolyps = kind === "nothing" && state.rows.some((row) => isSamePlace(row, selected) && row.kind === "finding" && showsPolyp(row));
  const given = kind === "frame" ? picture && editsOf(picture).verdict : selected?.verdict;
  for (const [verdict, button] of Object.entries(BUTTONS)) {
    $(button).disabled = !isReady || !isDecidable() || hasPolyps;
    toggle($(button), verdict === (given === "rejected" ? "not_polyp" : given));
  }
  (WORDS[kind] ?? WORDS.finding).forEach((word, at) => setText($(at ? "#reject span" : "#accept span"), word));
  for (const button of ["#wrong-outline", "#duplicate"]) {
    $(button).hidden = kind === "frame";
    $(button).disabled ||= kind !== "finding";
  }
  $("#no-polyp").disabled = !isReady || isPlaying() || isPolypHere || !picture.can_draw;
  toggle($("#no-polyp"), isCurrent && editsOf(picture).holds_polyp?.[picture.moment] === false);
  $("#unpaint").hidden = !(isCurrent && editsOf(picture).painted);
  setText($("#subject"), selected?.title ?? (kind === "frame" ? "This frame" : "No finding here"));
});
