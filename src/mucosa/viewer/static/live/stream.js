// The live connection: frames and status in, a request out for each next frame, and reconnection.

import { decodeJpeg } from "./jpeg.js";
import { api, sleep } from "../page.js";

const SILENCE_MS = 5000;
const RETRY_MS = 500;
const CLOCK_CHECK_MS = 60000;

let serverAheadMs = null;

/** Milliseconds since `serverSeconds` on the server's clock, or null until the clocks are compared. */
export function ageMs(serverSeconds) {
  return serverAheadMs === null ? null : performance.now() + serverAheadMs - serverSeconds * 1000;
}

async function compareClocks() {
  let quickest = Infinity;
  for (let attempt = 0; attempt < 5; attempt++) {
    const sent = performance.now();
    const { clock_s } = await api("GET", "live/clock");
    const roundTrip = performance.now() - sent;
    if (roundTrip < quickest) {
      quickest = roundTrip;
      serverAheadMs = clock_s * 1000 - (sent + roundTrip / 2);
    }
  }
}

/** A frame is the length of a JSON header in four bytes, that header, and a JPEG. */
async function decodeFrame(buffer) {
  const length = new DataView(buffer).getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  return [header, await decodeJpeg(new Uint8Array(buffer, 4 + length))];
}

function connectOnce(signal, { onFrame, onStatus, wantedSize }) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live/stream`);
  socket.binaryType = "arraybuffer";
  return new Promise((resolve) => {
    const checkClock = () => compareClocks().catch(() => {});
    const clockTimer = setInterval(checkClock, CLOCK_CHECK_MS);
    let silence = setTimeout(finish, SILENCE_MS);
    function finish() {
      clearTimeout(silence);
      clearInterval(clockTimer);
      signal.removeEventListener("abort", finish);
      socket.onmessage = socket.onclose = null;
      socket.close();
      serverAheadMs = null;
      resolve();
    }
    signal.addEventListener("abort", finish);
    socket.onclose = finish;
    socket.onopen = checkClock;
    socket.onmessage = async ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(finish, SILENCE_MS);
      if (typeof data === "string") return onStatus(JSON.parse(data));
      try {
        onFrame(...(await decodeFrame(data)));
      } finally {
        if (socket.readyState === WebSocket.OPEN) socket.send(wantedSize());
      }
    };
  });
}

/** Stay connected until `signal` aborts. */
export async function watch(signal, handlers) {
  while (!signal.aborted) {
    await connectOnce(signal, handlers);
    if (!signal.aborted) handlers.onOffline();
    await sleep(RETRY_MS);
  }
}
