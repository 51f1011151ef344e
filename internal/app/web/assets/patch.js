// Attributes that a person or a script set, and that the server does not know of.
const OWN = ["open", "aria-busy", "data-pinned"];

// A pinned node has an error or an outcome that a person has yet to read, so it outlasts its place on the server's page.
const isPinned = (node) => node.matches?.("[data-pinned], :has([data-pinned])");
const drop = (node) => isPinned(node) || node.remove();

// patch makes a node like another, and keeps focus, typed text and open details. A node with an
// id is never reused for another, so a button can't come to approve a different call.
export function patch(node, next) {
  if (node.isEqualNode(next)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = next.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep")) return;
  for (const name of node.getAttributeNames()) {
    if (!OWN.includes(name) && !next.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (!OWN.includes(name) && node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;
  const old = [...node.childNodes];
  const wanted = new Set([...next.children].map((child) => child.id));
  let at = 0;
  for (const child of [...next.childNodes]) {
    const found = child.id ? old.findIndex((o, i) => i >= at && alike(o, child)) : old[at] && alike(old[at], child) ? at : -1;
    if (found < 0) {
      // What is new goes below what is pinned, which then stays under the pointer.
      while (child.id && at < old.length && !wanted.has(old[at].id) && old.slice(at).some(isPinned)) drop(old[at++]);
      node.insertBefore(child, old[at] ?? null);
      continue;
    }
    while (at < found) drop(old[at++]);
    patch(old[at++], child);
  }
  while (at < old.length) drop(old[at++]);
}
