// The address holds the page and all its settings, so a view can be shared.

import { changed } from "./store.js";

export function current() {
  const [path, ...query] = location.hash.slice(1).split("?");
  return { path: path || "/", settings: new URLSearchParams(query.join("?")) };
}

/** @param {string} name */
export function setting(name) {
  return current().settings.get(name) ?? "";
}

/** @param {string} path @param {Record<string, string>} [settings] Empty ones are left out. */
export function link(path, settings = {}) {
  const query = new URLSearchParams(Object.entries(settings).filter(([, value]) => value));
  return `#${path}${query.size ? `?${query}` : ""}`;
}

/** @param {string} path `namespace/name` @param {Record<string, string>} [settings] */
export function clusterLink(path, settings) {
  return link(`/clusters/${path}`, settings);
}

/** Changes settings of this page, with no new entry in the browser's history. @param {Record<string, string>} changes */
export function adjust(changes) {
  const { path, settings } = current();
  history.replaceState(null, "", link(path, { ...Object.fromEntries(settings), ...changes }));
  changed();
}
