// Puts the live view's markup into the page. Modules that look for its elements import this first.

import { $ } from "../page.js";

export const root = $("#live");
root.innerHTML = await (await fetch(new URL("view.html", import.meta.url))).text();
