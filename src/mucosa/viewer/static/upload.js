// From dropped or chosen files to a review that is being analysed.

import { api } from "./page.js";

const PARALLEL = 3;
const BATCH_FILES = 100;
const BATCH_BYTES = 8 * 2 ** 20;

/** Progress of the uploads that this page is making, by review id. */
export const uploads = new Map();

export const chosenFiles = (input) => [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

export async function droppedFiles(transfer) {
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

/** Makes a review, opens its page, uploads the files and starts the analysis. */
export async function startReview(task, files) {
  if (!files.length) throw new Error("There are no files in that.");
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const { id } = await api("POST", "reviews", { task, name: title(files), bytes });
  const progress = { task: "Uploading", done: 0, total: bytes };
  uploads.set(id, progress);
  location.hash = `reviews/${id}`;
  const queue = batches(files).reverse();
  const sendAll = async () => {
    while (queue.length) await send(id, queue.pop(), progress);
  };
  try {
    await Promise.all(Array.from({ length: PARALLEL }, sendAll));
    await api("POST", `reviews/${id}/analysis`);
    uploads.delete(id);
  } catch (error) {
    queue.length = 0;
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
    all.at(-1).push({ file: each.file, name: each.name.toWellFormed() });
  }
  return all;
}

function packed(batch) {
  const list = new Blob([JSON.stringify(batch.map(({ name, file }) => [name, file.size]))]);
  const length = new DataView(new ArrayBuffer(4));
  length.setUint32(0, list.size);
  return new Blob([length, list, ...batch.map(({ file }) => file)]);
}

/** `fetch` reports no upload progress, and one video can take minutes. */
function send(id, batch, progress) {
  const [{ name, file }] = batch;
  const [path, body] = batch.length > 1 ? ["batch", packed(batch)] : [`upload?name=${encodeURIComponent(name)}`, file];
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let sent = 0;
    request.open("PUT", `/api/reviews/${id}/${path}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => ([progress.done, sent] = [progress.done + loaded - sent, loaded]);
    request.onerror = () => reject(new Error(`${title(batch)} could not be read or sent.`));
    request.onload = () =>
      request.status < 300 ? resolve() : reject(new Error(request.response?.detail ?? `${name} was refused.`));
    request.send(body);
  });
}

addEventListener("beforeunload", (event) => {
  if ([...uploads.values()].some(({ error }) => !error)) event.preventDefault();
});
