// What both tabs need: asking Python, keeping the address up to date, and writing into the page.

export const byId = (id) => document.getElementById(id);

// Text always goes in as text, never as HTML: it may come from a table or from a link.
export function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export class Refusal extends Error {} // Python's answer to a request that it cannot carry out
export class Stopped extends Error {} // no answer came

// The only place that knows of the server.
export async function ask(name, request = {}) {
  let response, text;
  try {
    response = await fetch(name, { method: "POST", body: JSON.stringify(request) });
    text = await response.text();
  } catch {
    byId("stopped").hidden = false;
    throw new Stopped();
  }
  byId("stopped").hidden = true;
  if (!response.ok) throw new Refusal(text);
  return JSON.parse(text);
}

// Calls that come while `work` is busy become one more call, so a drag never builds up a queue.
export function oneAtATime(work, panel) {
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (panel.ariaBusy === "true") return;
    panel.ariaBusy = "true";
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      panel.ariaBusy = "false";
    }
  };
}

// The setup stands after the #, which a browser sends to no server.
export const address = new URLSearchParams(location.hash.slice(1));
// This survives a reload too, but is no part of a link.
export const unshared = history.state ?? {};

const ADDRESS_DELAY = 350; // ms: browsers refuse to change the address many times a second
let timer = null;
let isBehind = false;

// An empty value is left out of the address.
export function remember(values) {
  for (const [name, value] of Object.entries(values)) {
    if (value === "") address.delete(name);
    else address.set(name, value);
  }
  isBehind = true;
  if (!timer) writeAddress();
}

function writeAddress() {
  timer = isBehind ? setTimeout(writeAddress, ADDRESS_DELAY) : null;
  if (!isBehind) return;
  isBehind = false;
  const readable = address.toString().replace(/%(2C|3B)/g, decodeURIComponent);
  history.replaceState(unshared, "", readable ? `#${readable}` : location.pathname);
}
