// The server renders every page. This script asks for the page again and patches in what has
// changed, so there is no state here to lose in a reload or a restart.

const main = document.querySelector("main");
const connection = document.querySelector("#connection");
const RETRY = 1000; // ms
const TIMEOUT = 60000;

let timer;
let latest = 0; // of the requests for the page: an older reply is dropped
let draft = null; // the EventSource of a run's page

async function refresh() {
  clearTimeout(timer);
  const request = ++latest;
  const started = performance.now();
  let page = null;
  let status = 0;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT) });
    status = response.status;
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // The server is away.
  }
  if (request !== latest) return;
  if (status === 401) return location.reload();
  const fresh = status < 500 && page?.querySelector("main");
  connection.textContent = fresh ? "" : "Reconnecting…";
  if (!fresh) return schedule(RETRY);
  document.title = page.title;
  patch(main, fresh);
  follow();
  // A page that is slow to make may take only a fifth of the server's time.
  const every = Number(main.dataset.refresh);
  schedule(every && Math.max(every, 4 * (performance.now() - started)));
}

function schedule(ms) {
  clearTimeout(timer);
  if (ms && !document.hidden) timer = setTimeout(refresh, ms);
}

// patch makes a node like another, and keeps focus, typed text and open details. A node with an
// id is never reused for another, so a button can't come to approve a different call.
function patch(node, next) {
  if (node.isEqualNode(next)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = next.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep")) return;
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && name !== "aria-busy" && !next.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;
  const old = [...node.childNodes];
  let at = 0;
  for (const child of [...next.childNodes]) {
    const found = child.id ? old.findIndex((o, i) => i >= at && alike(o, child)) : old[at] && alike(old[at], child) ? at : -1;
    if (found < 0) {
      node.insertBefore(child, old[at] ?? null);
      continue;
    }
    while (at < found) old[at++].remove();
    patch(old[at++], child);
  }
  while (at < old.length) old[at++].remove();
}

// follow shows a reply as it is written. A hidden tab lets go: a browser has few connections to share.
function follow() {
  const box = document.hidden ? null : document.querySelector("#draft");
  if (draft && (!box || draft.readyState === EventSource.CLOSED)) {
    draft.close();
    draft = null;
  }
  if (draft || !box) return;
  let showing = "";
  draft = new EventSource(box.dataset.events);
  draft.addEventListener("record", () => (showing = box.textContent = ""));
  draft.addEventListener("stream", ({ data }) => {
    const { stream, offset } = JSON.parse(data);
    if (stream.kind !== showing || stream.kind === "wait") box.textContent = offset ? "…" : "";
    showing = stream.kind;
    if (stream.kind !== "discard") box.append(stream.text ?? "");
  });
}

// A form with data-post sends its fields to the API as JSON. A name such as limits.time nests.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if ("filter" in form.dataset) event.preventDefault();
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const body = {};
  for (const [name, value] of new FormData(form)) {
    const [key, inner] = name.split(".");
    body[key] = inner ? { [inner]: value } : form.elements[name].type === "checkbox" || value;
  }
  const problem = form.querySelector(".problem");
  problem.textContent = "";
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.dataset.post, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
    const reply = await response.json();
    if (!response.ok) {
      problem.textContent = reply.error.message;
    } else if ("open" in form.dataset) {
      form.reset();
      location.assign("/jobs/" + encodeURIComponent(reply.id));
    } else {
      main.focus({ preventScroll: true }); // the form is about to go
      await refresh();
    }
  } catch {
    problem.textContent = "The server did not answer. Try again.";
  }
  form.ariaBusy = null;
});

// The first click of two may have moved another call's Approve button under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

document.addEventListener("input", ({ target: { form } }) => {
  if (!form || !("filter" in form.dataset)) return;
  history.replaceState(null, "", "?" + new URLSearchParams(new FormData(form)));
  schedule(200);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("textarea")?.form.requestSubmit();
});

document.addEventListener("visibilitychange", () => (document.hidden ? follow() : refresh()));

follow();
schedule(Number(main.dataset.refresh));
