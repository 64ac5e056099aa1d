// When anything changes, the page asks for itself again and takes its live parts from the answer.

const REST_MS = 100;
const RETRY_MS = 2000;
const TYPING_MS = 120;
const HEADERS = { "X-Console": "1" };
const stale = document.querySelector("#stale");
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let revision = document.body.dataset.revision;
let waiting, pressed, latest;

class Refusal extends Error {}

async function get(address, signal) {
  const response = await fetch(address, { headers: HEADERS, signal });
  if (response.ok) return response;
  if (response.status !== 401) throw new Refusal((await response.json()).error);
  if (!document.querySelector("form.edited")) location.reload();
  throw new Refusal("You are signed out. Sign in again in a new tab, and this form will still work.");
}

async function refresh() {
  const asked = (latest = Symbol());
  const page = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
  // Nothing may move between a press and its release.
  if (pressed) await Promise.race([pressed, sleep(RETRY_MS)]);
  if (asked !== latest) return;
  revision = page.body.dataset.revision;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const part = document.getElementById(fresh.id);
    if (part && served.get(fresh.id) !== fresh.innerHTML) {
      served.set(fresh.id, fresh.innerHTML);
      replaceKeepingFocus(part, fresh);
    }
  }
}

function replaceKeepingFocus(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.outerHTML;
  part.replaceChildren(...fresh.childNodes);
  const same = [...part.querySelectorAll("a, button")].find((each) => each.outerHTML === focused);
  same?.focus({ preventScroll: true });
}

function sayStale(error) {
  const why = error instanceof Refusal ? error.message : "The console does not answer.";
  stale.querySelector("span").textContent = `This page is out of date. ${why}`;
  stale.hidden = false;
}

async function follow() {
  for (;;) {
    // A browser allows six connections to a site, so only pages in view hold one.
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    try {
      waiting = new AbortController();
      const after = stale.hidden ? revision : 0;
      const { token } = await (await get(`/changes?after=${after}`, waiting.signal)).json();
      for (const input of document.querySelectorAll("[name=token]")) input.value = token;
      await refresh();
      stale.hidden = true;
      await sleep(REST_MS);
    } catch (error) {
      if (error.name === "AbortError") continue;
      sayStale(error);
      await sleep(RETRY_MS);
    }
  }
}

for (const form of document.querySelectorAll("[data-filter]")) {
  let timer;
  const apply = () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    refresh().catch(sayStale);
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
}

document.addEventListener("pointerdown", () => {
  pressed = new Promise((resolve) => {
    for (const name of ["pointerup", "pointercancel"]) {
      document.addEventListener(name, () => setTimeout(resolve, 50), { once: true });
    }
  }).then(() => (pressed = null));
});
document.addEventListener("visibilitychange", () => waiting?.abort());
if (revision) follow();
