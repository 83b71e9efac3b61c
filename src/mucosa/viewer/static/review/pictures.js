// Fetches pictures, each with its outlines or mask, and keeps those of the findings near the chosen one.

import { ApiError, request } from "../page.js";
import { state } from "./state.js";

const KEPT = 8;
const kept = new Map();
let ahead = [];
let isFetchingAhead = false;

/** The answer is a four-byte length, a JSON header of that length, and a JPEG of the field of view. */
export async function fetchPicture(track, query) {
  const response = await request("GET", `${state.path}/tracks/${track}/picture?${new URLSearchParams(query)}`);
  const body = await response.arrayBuffer().catch(() => {
    throw new ApiError("The picture was cut off.");
  });
  const start = 4 + new DataView(body).getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(body.slice(4, start)));
  return { ...header, track, bitmap: await createImageBitmap(new Blob([new Uint8Array(body, start)])) };
}

const keyOf = (row) => `${state.contents.opening}/${row.id}/${row.moment}`;

export const readyPicture = (row) => kept.get(keyOf(row))?.picture;

export function pictureOf(row) {
  const key = keyOf(row);
  const entry = kept.get(key) ?? {};
  entry.promise ??= fetchPicture(row.track, { at: row.best }).then(
    (picture) => (entry.picture = picture),
    (error) => {
      kept.delete(key);
      throw error;
    },
  );
  kept.delete(key);
  kept.set(key, entry);
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
  return entry.promise;
}

/** One at a time, so that the server is soon free for a picture that is wanted now. */
export async function fetchAhead(rows) {
  ahead = rows;
  if (isFetchingAhead) return;
  isFetchingAhead = true;
  while (ahead.length) await pictureOf(ahead.shift()).catch(() => {});
  isFetchingAhead = false;
}
