// From dropped or chosen files to a review that is being analysed.

import { ApiError, api } from "../page.js";

const PARALLEL = 3;
const BATCH_FILES = 100;
const BATCH_BYTES = 8 * 2 ** 20;
const PIECE_BYTES = 32 * 2 ** 20;

/** Progress of the uploads that this page is making, by review id. */
export const uploads = new Map();

const chosenFiles = (input) => [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

async function droppedFiles(transfer) {
  // The items are gone after the first await.
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? filesUnder(entry) : { file, name: file.name };
  });
  return (await Promise.all(found)).flat();
}

async function filesUnder(entry) {
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(await Promise.all(batch.map(filesUnder)));
  }
  return found.flat(2);
}

function title(files) {
  const tops = new Set(files.map(({ name }) => name.split("/")[0]));
  const [first] = tops;
  return tops.size > 1 ? `${first} and ${(tops.size - 1).toLocaleString("en")} more` : first;
}

/** Calls `use` with the files that are dropped on `zone`, or chosen with one of its inputs. */
export function takeFiles(zone, use) {
  const named = (files) => {
    if (!files.length) throw new ApiError("There are no files in that.");
    return files.map(({ file, name }) => ({ file, name: name.toWellFormed() }));
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = async (event) => {
    zone.classList.remove("over");
    await use(named(await droppedFiles(event.dataTransfer)));
  };
  zone.onchange = ({ target }) => {
    const files = chosenFiles(target);
    target.value = "";
    return use(named(files));
  };
}

const sizeOf = (files) => files.reduce((sum, { file }) => sum + file.size, 0);
export const isSending = (id) => uploads.has(id) && !uploads.get(id).error;

/** Makes a review and uploads to it, unless these are the files of one whose upload was interrupted. */
export async function startReview(task, files) {
  const [name, bytes] = [title(files).slice(0, 300).toWellFormed(), sizeOf(files)];
  const { reviews } = await api("GET", "reviews");
  const isSame = (review) => review.can_upload && review.task === task && review.name === name && review.bytes === bytes;
  const { id } = reviews.find((review) => isSame(review) && !isSending(review.id)) ?? (await api("POST", "reviews", { task, name, bytes }));
  const sent = upload(id, files);
  location.hash = `reviews/${id}`;
  await sent;
}

/** Sends what the server does not have yet, and starts the analysis once it has everything. */
export async function upload(id, files) {
  const progress = { task: "Uploading", done: 0, total: sizeOf(files) };
  uploads.set(id, progress);
  try {
    const offered = files.map(({ name, file }) => [name, file.size, file.lastModified]);
    const plan = await api("POST", `reviews/${id}/plan`, offered);
    const left = files.map((each, at) => ({ ...each, offset: plan.offsets[at] })).filter(({ offset }) => offset !== null);
    progress.done = progress.total - sizeOf(left) + left.reduce((sum, { offset }) => sum + offset, 0);
    const queue = batches(left).reverse();
    const sendAll = async () => {
      while (queue.length) await sendBatch(id, queue.pop(), progress).catch((error) => ((queue.length = 0), Promise.reject(error)));
    };
    const failure = (await Promise.allSettled(Array.from({ length: PARALLEL }, sendAll))).find(({ reason }) => reason);
    if (failure) throw failure.reason;
    if (!plan.completes) throw new Error("These are only some of the files that were first dropped.");
    await api("POST", `reviews/${id}/analysis`);
    uploads.delete(id);
  } catch (error) {
    progress.error = error.message;
  }
}

/** Small files travel together, and a large one alone. */
function batches(files) {
  const all = [];
  let bytes = Infinity;
  for (const each of files) {
    bytes += each.file.size;
    if (bytes > BATCH_BYTES || all.at(-1).length === BATCH_FILES) {
      all.push([]);
      bytes = each.file.size;
    }
    all.at(-1).push(each);
  }
  return all;
}

function packed(batch) {
  const list = new Blob([JSON.stringify(batch.map(({ name, file }) => [name, file.size]))]);
  const length = new DataView(new ArrayBuffer(4));
  length.setUint32(0, list.size);
  return new Blob([length, list, ...batch.map(({ file }) => file)]);
}

/** A large file goes in pieces, so that an interruption costs only the last of them. */
async function sendBatch(id, batch, progress) {
  if (batch.length > 1) return send(`${id}/batch`, packed(batch), title(batch), progress);
  let [{ name, file, offset }] = batch;
  do {
    const query = new URLSearchParams({ name, offset, size: file.size, modified: file.lastModified });
    await send(`${id}/upload?${query}`, file.slice(offset, offset + PIECE_BYTES), name, progress);
  } while ((offset += PIECE_BYTES) < file.size);
}

/** `fetch` reports no upload progress. */
function send(path, body, name, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let sent = 0;
    request.open("PUT", `/api/reviews/${path}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => ([progress.done, sent] = [progress.done + loaded - sent, loaded]);
    request.onerror = () => reject(new Error(`${name} could not be read or sent.`));
    request.onload = () =>
      request.status < 300 ? resolve() : reject(new Error(request.response?.detail ?? `${name} was refused.`));
    request.send(body);
  });
}

addEventListener("beforeunload", (event) => {
  if ([...uploads.values()].some(({ error }) => !error)) event.preventDefault();
});
