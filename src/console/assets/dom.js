// Builds elements, and brings a page up to date without replacing what has not changed, so that
// focus, selection and scroll stay. No string is ever read as HTML.

const SVG_TAGS = new Set(["svg", "path", "rect", "line"]);
const HANDLERS = /** @type {const} */ (["onclick", "oninput", "onsubmit"]);
/** Controls, and what could reorder a line. */
const UNPRINTABLE = /[\u0000-\u0009\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

/**
 * @param {string} selector A tag, perhaps with classes: `p.muted`.
 * @param {Attributes | null} [attributes] `data-key` tells an element from its siblings.
 * @param {...Child} children
 * @returns {HTMLElement | SVGElement}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);

  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") {
      Object.assign(element, { [name]: value });
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) {
    child.forEach((it) => append(parent, it));
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child !== false && child != null && child !== "") {
    const escape = (/** @type {string} */ letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`;
    parent.append(String(child).replace(UNPRINTABLE, escape));
  }
}

/** @param {HTMLElement} root @param {Child} content */
export function show(root, content) {
  const focused = document.activeElement;
  patchChildren(root, h("div", null, content));
  // An element that is moved loses the focus.
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** Each node by its key, or else by its place among those of its sort. @param {Element} parent */
function identify(parent) {
  /** @type {Map<string, ChildNode>} */
  const nodes = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const node of parent.childNodes) {
    const key = node instanceof Element ? (node.getAttribute("data-key") ?? node.classList[0]) : "";
    const sort = `${node.nodeName} ${key}`;
    const place = counts.get(sort) ?? 0;
    counts.set(sort, place + 1);
    nodes.set(`${sort} ${place}`, node);
  }
  return nodes;
}

/** @param {Element} parent @param {Element} model */
function patchChildren(parent, model) {
  const present = identify(parent);
  const wanted = identify(model);
  for (const [identity, node] of present) {
    if (!wanted.has(identity)) node.remove();
  }

  let next = parent.firstChild;
  for (const [identity, node] of wanted) {
    const kept = present.get(identity);
    if (kept) patch(kept, node);
    if (kept && kept === next) {
      next = kept.nextSibling;
    } else {
      parent.insertBefore(kept ?? node, next);
    }
  }
}

/** @param {ChildNode} node @param {ChildNode} model */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }

  for (const name of node.getAttributeNames()) {
    // Whether details are open is the reader's choice.
    if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (node instanceof HTMLElement && model instanceof HTMLElement) {
    HANDLERS.forEach((name) => Object.assign(node, { [name]: model[name] }));
  }

  const value = isField(model) ? model.value : null;
  patchChildren(node, model);
  if (isField(node) && value !== null && node.value !== value) node.value = value;
}

/** @param {unknown} node */
function isField(node) {
  return node instanceof HTMLInputElement || node instanceof HTMLSelectElement;
}

/** What has been typed or chosen. @param {Event} event */
export function valueOf(event) {
  return isField(event.target) ? event.target.value : "";
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
