// What the server last said of the live view. It says so over the socket, and in answer to each control.

import { api } from "../page.js";

const listeners = [];
export let status = null;
export let isOffline = false;

export const onChange = (listener) => listeners.push(listener);
export const isRunning = () => Boolean(status?.examination?.running);

export function receive(next) {
  // An answer may overtake the socket, which must not then take a setting back.
  if (status && !isOffline && (next.revision < status.revision || JSON.stringify(next) === JSON.stringify(status))) return;
  [status, isOffline] = [next, false];
  for (const listener of listeners) listener();
}

export function goOffline() {
  isOffline = true;
  for (const listener of listeners) listener();
}

/** A server that is met after a time away may have been restarted, and counts its revisions anew. */
export function forget() {
  [status, isOffline] = [null, false];
}

export const control = async (method, path, body) => receive(await api(method, `live/${path}`, body));
