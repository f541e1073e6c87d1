// What every page needs: calling the API, saying how that went, and showing the result.

let noticeTimer;

export function notice(text, failed = false) {
  const box = document.getElementById("notice");
  box.textContent = text ? text[0].toUpperCase() + text.slice(1) : "";
  box.classList.toggle("failed", failed);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => box.replaceChildren(), failed ? 12000 : 4000);
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("LessonLens is not answering. Check that it is still running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `That didn't work (${response.status}). Reload the page.`);
}

export async function send(method, url, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = isJson ? { "Content-Type": "application/json" } : {};
  const response = await request(url, { method, headers, body: isJson ? JSON.stringify(body) : body });
  return response.status === 204 ? null : response.json();
}

// The server escapes what it renders, and the page's policy runs no inline script.
export async function fetched(url) {
  return new DOMParser().parseFromString(await (await request(url)).text(), "text/html");
}

// Slow parts come after the page. Only the latest request for one is shown.
export async function loadParts() {
  for (const part of document.querySelectorAll("[data-load]")) {
    const request = (part.pending = fetched(part.dataset.load));
    const fresh = await request;
    if (part.pending !== request) continue;
    const hadFocus = part.contains(document.activeElement);
    for (const { id, open } of part.querySelectorAll("details[id]")) fresh.getElementById(id)?.toggleAttribute("open", open);
    part.replaceChildren(...fresh.getElementById(part.id).childNodes);
    if (hadFocus) document.getElementById("main").focus({ preventScroll: true });
  }
}

// Renews the parts marked data-live, keeping the reader's place and focus.
export async function refresh() {
  const fresh = await fetched(location.href);
  const focused = document.activeElement;
  for (const part of document.querySelectorAll("[data-live]")) {
    const { scrollTop } = part;
    const renewed = fresh.getElementById(part.id);
    if (renewed) part.replaceChildren(...renewed.childNodes);
    part.scrollTop = scrollTop;
  }
  if (!focused.isConnected) {
    (document.getElementById(focused.id) ?? document.getElementById("log") ?? document.getElementById("main")).focus({ preventScroll: true });
  }
}

export async function whileBusy(element, work, report = (text) => notice(text, true)) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error.message);
  } finally {
    element.ariaBusy = "false";
  }
}

export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (!element) return;
    if (type === "submit") event.preventDefault();
    handle(element, event);
  });
}

export async function saved(text) {
  await refresh();
  notice(text);
  await loadParts();
}
