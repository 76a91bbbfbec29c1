// What several pages are made of.

import { adjust, clusterLink, setting } from "./address.js";
import { h, valueOf } from "./dom.js";
import { mayAct, store } from "./store.js";
import { MACHINE_STATES, STATES, counted, moment, secondsSince, span } from "./words.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";
/** Strokes on a grid of 16. @type {Record<string, string>} */
const ICONS = {
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  back: "M5.5 3L2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  check: `${RING}M5.25 8.25l2 2 3.5-4`,
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  cross: `${RING}M6 6l4 4M10 6l-4 4`,
  cycle: "M13.5 7A5.6 5.6 0 0 0 3.3 5M2.5 9a5.6 5.6 0 0 0 10.2 2M3 2v3.25h3.25M13 14v-3.25H9.75",
  down: `${RING}M8 5v6M5.5 8.5L8 11l2.5-2.5`,
  hourglass: "M4 2h8M4 14h8M5 2v2.5L11 11.5V14M11 2v2.5L5 11.5V14",
  info: `${RING}M8 7.5V11M8 5v.01`,
  pause: `${RING}M6.5 5.75v4.5M9.5 5.75v4.5`,
  person: "M8 2.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM2.75 14a5.25 4 0 0 1 10.5 0",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5L14 14",
  skip: "M3.5 4l4 4-4 4M8.5 4l4 4-4 4",
  stop: "M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5zM5.5 8h5",
  up: `${RING}M8 11V5M5.5 7.5L8 5l2.5 2.5`,
};

/** Filled shapes on a grid of 12. @type {Record<MachineState, string>} */
const MARKS = {
  current: "M3 1h6a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H3a2 2 0 0 1-2-2V3a2 2 0 0 1 2-2z",
  outdated: "M3 1h6a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H3a2 2 0 0 1-2-2V3a2 2 0 0 1 2-2zM2.75 2.75v6.5h6.5v-6.5z",
  starting: "M6 .5l5.25 5.75H8V11H4V6.25H.75z",
  draining: "M6 11.5l5.25-5.75H8V1H4v4.75H.75z",
  unhealthy:
    "M2.5 .75L6 4.25l3.5-3.5 1.75 1.75L7.75 6l3.5 3.5-1.75 1.75L6 7.75l-3.5 3.5L.75 9.5 4.25 6 .75 2.5z",
  stuck: "M6 0l6 11.25H0zM5.25 4v3.5h1.5V4zM5.25 8.5V10h1.5V8.5z",
};

/** @param {string} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
}

/** @param {State} state @param {string} [label] In place of the state's own. */
export function badge(state, label) {
  const [own, tone, name] = STATES[state];
  return h(`span.badge.${tone}`, null, icon(name), label ?? own);
}

/** @param {MachineState} state */
export function mark(state) {
  const attributes = { viewBox: "0 0 12 12", "aria-hidden": "true" };
  return h(`svg.mark.${MACHINE_STATES[state][1]}`, attributes, h("path", { d: MARKS[state] }));
}

/** @param {MachineState} state */
export function markedState(state) {
  return h("span.marked", null, mark(state), MACHINE_STATES[state][0]);
}

/** A mark for each machine, or with more than `most` a count for each state. @param {Machine[]} machines @param {number} most */
export function marks(machines, most) {
  const states = /** @type {MachineState[]} */ (Object.keys(MACHINE_STATES));
  const tally = states
    .map((state) => ({ state, count: machines.filter((it) => it.state === state).length }))
    .filter(({ count }) => count > 0);
  const label = tally.map(({ state, count }) => `${count} ${state}`).join(", ") || "no machines";
  const content =
    machines.length > most
      ? tally.map(({ state, count }) => h("span.marked", null, mark(state), count))
      : tally.map(({ state, count }) => Array.from({ length: count }, () => mark(state)));
  return h("span.marks", { role: "img", "aria-label": label, title: label }, content);
}

export function legend() {
  const states = /** @type {MachineState[]} */ (Object.keys(MACHINE_STATES));
  return h("p.legend", null, states.map(markedState));
}

/** A message, with its commands set as code. @param {string} text */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? h("code", null, part) : part));
}

/** @param {Time} time */
export function ago(time) {
  const seconds = secondsSince(time);
  return h(
    "time.ago",
    { datetime: time, title: moment(time) },
    seconds < 60 ? "just now" : `${span(seconds)} ago`,
  );
}

/** @param {Time} time */
export function ahead(time) {
  return h("time", { datetime: time }, `${moment(time)}, in ${span(-secondsSince(time), true)}`);
}

/** @param {Time} until */
export function soakLeft(until) {
  return h(
    "time",
    { datetime: until, title: moment(until) },
    `${span(-secondsSince(until), true)} of soak left`,
  );
}

/** The parts that there are, with a dot between them. @param {...Child} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).map((part, place) => [place > 0 && "\u00a0· ", part]);
}

/** @param {string} id */
export function commitId(id) {
  return h("code.commit", { title: id }, id.slice(0, 8));
}

/** A link, unless the cluster is gone. @param {string} path `namespace/name` */
export function clusterName(path) {
  const cut = path.indexOf("/") + 1;
  const name = [h("span.namespace", null, path.slice(0, cut)), path.slice(cut)];
  return store.clusters.has(path)
    ? h("a.name", { href: clusterLink(path) }, name)
    : h("span.name", null, name);
}

/** @param {Edit[]} edits */
export function causes(edits) {
  const side = (/** @type {unknown} */ value) =>
    value == null ? "(unset, or long)" : typeof value === "string" ? value : JSON.stringify(value);
  const item = (/** @type {Edit} */ { kind, path, from, to, place }) =>
    h(
      "li",
      null,
      h("code", null, path),
      " ",
      side(from) !== side(to) && [h("del", null, side(from)), " → ", h("ins", null, side(to)), " "],
      h("span.muted", null, `in its ${kind}`, place && `, ${place}`),
    );
  return edits.length > 0 && h("ul.causes", null, edits.map(item));
}

/** @param {number} done @param {number} all @param {string} label */
export function bar(done, all, label) {
  return h("progress", { value: done, max: Math.max(all, 1), "aria-label": label });
}

/** @param {Tally} tally */
export function removedOf({ removed, toRemove }) {
  return toRemove > 0 && `${removed} of ${counted(toRemove, "machine")} removed`;
}

/**
 * One thing that a person should know of, and perhaps what they can do.
 * @param {{key: string, tone: Tone, icon: string, title: Child, detail?: Child, action?: Child}} parts
 */
export function notice({ key, tone, icon: name, title, detail, action }) {
  const text = h("div.text", null, h("p.title", null, title), detail && h("div.detail", null, detail));
  return h(`li.notice.${tone}`, { "data-key": key }, icon(name), text, action);
}

/** @param {string} heading @param {...Child} content */
export function section(heading, ...content) {
  return h("section", { "data-key": heading, "aria-label": heading }, h("h2", null, heading), content);
}

/** A page or a list with nothing in it. @param {string} heading @param {...string} paragraphs */
export function blank(heading, ...paragraphs) {
  return h(
    "div.blank",
    null,
    h("h2", null, heading),
    paragraphs.map((text) => h("p", null, prose(text))),
  );
}

/**
 * A button that changes the fleet. A read-only console has none.
 * @param {string} label @param {() => void} onclick @param {{about?: string, look?: "primary" | "quiet"}} [options]
 */
export function action(label, onclick, { about, look } = {}) {
  const attributes = {
    type: "button",
    onclick,
    disabled: !mayAct(),
    "aria-label": about && `${label} ${about}`,
  };
  return !store.fleet.readOnly && h(look ? `button.${look}` : "button", attributes, label);
}

/** @param {string} label */
export function searchField(label) {
  const oninput = (/** @type {Event} */ event) => adjust({ q: valueOf(event), limit: "" });
  const attributes = {
    id: "search",
    type: "search",
    value: setting("q"),
    placeholder: label,
    "aria-label": label,
    oninput,
  };
  return h(
    "label.search",
    null,
    icon("search"),
    h("input", { ...attributes, autocomplete: "off", spellcheck: "false" }),
    h("kbd", { "aria-hidden": "true" }, "/"),
  );
}

/** How many rows the address asks for. @param {number} page */
export function limit(page) {
  return Math.max(Math.floor(Number(setting("limit"))) || page, 1);
}

/** @param {number} page */
export function showMore(page) {
  return h(
    "button.more",
    { type: "button", onclick: () => adjust({ limit: String(limit(page) + page) }) },
    "Show more",
  );
}
