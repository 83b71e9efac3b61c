// The list of things to review. It can be thousands long, so only the rows in sight exist.

import { $, fromTemplate, setText } from "../page.js";
import { choose } from "./player.js";
import { editsOf, state, whenChanged } from "./state.js";

const list = $("#review-findings");
const made = new Map();
let followed = null;

const rowHeight = () => 4.75 * parseFloat(getComputedStyle(document.documentElement).fontSize);

function makeRow() {
  const element = fromTemplate("#review-finding");
  element.onclick = () => choose(element.row);
  return list.appendChild(element);
}

function fill(element, row, index) {
  if (element.row !== row) {
    const edits = editsOf(row);
    const drawn = edits.painted ?? edits.findings?.[row.number]?.outlines[row.moment]?.flat(2) ?? [];
    // The address changes with what is drawn, which makes the browser ask again.
    const version = `${row.label}-${row.moment}-${drawn.reduce((sum, value) => (31 * sum + value) % 1e9, 0)}`;
    const address = `/api/${state.path}/findings/${row.id}.jpg?size=160&version=${encodeURIComponent(version)}`;
    if ($("img", element).getAttribute("src") !== address) $("img", element).src = address;
    setText($("b", element), row.title);
    setText($(".source", element), (element.title = row.source));
    setText($(".detail", element), row.detail);
    setText($(".tag", element), row.tag);
    Object.assign(element, { row }).dataset.decision = row.decision ?? "";
  }
  element.style.setProperty("--row", index);
  element.setAttribute("aria-current", row === state.selected);
}

function showRows() {
  const first = Math.max(0, Math.floor(list.scrollTop / rowHeight()) - 1);
  const inSight = state.rows.slice(first, first + Math.ceil(list.clientHeight / rowHeight()) + 3);
  const keyOf = (row) => `${state.path}/${row.id}`;
  for (const [key, element] of made) {
    if (!inSight.some((row) => keyOf(row) === key)) made.delete(key) && element.remove();
  }
  inSight.forEach((row, offset) => {
    if (!made.has(keyOf(row))) made.set(keyOf(row), makeRow());
    const element = made.get(keyOf(row));
    if (list.children[offset] !== element) list.insertBefore(element, list.children[offset]);
    fill(element, row, first + offset);
  });
}

whenChanged(() => {
  const { rows, selected } = state;
  list.style.setProperty("--rows", rows.length);
  if (selected && selected.id !== followed) {
    const top = rows.indexOf(selected) * rowHeight();
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + 2 * rowHeight() - list.clientHeight));
  }
  followed = selected?.id;
  showRows();
});
list.onscroll = showRows;
new ResizeObserver(showRows).observe(list);
