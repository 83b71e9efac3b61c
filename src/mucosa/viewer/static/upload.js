// From dropped or chosen files to a review that is being analysed.

import { api } from "./page.js";

const PARALLEL = 4;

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
  const queue = [...files].reverse();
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

/** `fetch` reports no upload progress, and one video can take minutes. */
function send(id, { file, name }, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let sent = 0;
    const advance = (loaded) => ([progress.done, sent] = [progress.done + loaded - sent, loaded]);
    request.open("PUT", `/api/reviews/${id}/upload?name=${encodeURIComponent(name.toWellFormed())}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => advance(loaded);
    request.onerror = () => reject(new Error(`${name}: the file could not be read or sent.`));
    request.onload = () =>
      request.status < 300 ? resolve() : reject(new Error(request.response?.detail ?? `${name}: refused.`));
    request.send(file);
  });
}

addEventListener("beforeunload", (event) => {
  if ([...uploads.values()].some(({ error }) => !error)) event.preventDefault();
});
