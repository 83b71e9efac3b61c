// Small things that every view uses. Text from files or users never goes in as HTML.

export const $ = (selector, root = document) => root.querySelector(selector);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Leaves the page alone when nothing changes: repainting competes with the live picture. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function setLink(element, href) {
  if (href) element.href = href;
  else element.removeAttribute("href");
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

export function toggle(button, pressed = !isPressed(button)) {
  button.setAttribute("aria-pressed", pressed);
  return pressed;
}

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let toastTimer;
export function toast(text, isBad = false) {
  const element = $("#toast");
  Object.assign(element, { textContent: text, hidden: false, className: isBad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), isBad ? 8000 : 3000);
}

/** A refusal or an outage, as opposed to a fault in the page. */
export class ApiError extends Error {}

/** Call the API, and resolve to its response. `body` is a file, or a value to send as JSON. */
export async function request(method, path, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const options = isJson
    ? { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }
    : { method, body };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new ApiError("The mucosa server does not answer.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new ApiError(typeof answer?.detail === "string" ? answer.detail : `The server answered ${response.status}.`);
}

export async function api(method, path, body) {
  const response = await request(method, path, body);
  if (response.status === 204) return null;
  return response.json().catch(() => {
    throw new ApiError("The server's answer was cut off.");
  });
}
