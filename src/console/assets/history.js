// Which commit replaced which machines, and what people have done.

import { link, setting } from "./address.js";
import { h } from "./dom.js";
import {
  ago,
  badge,
  blank,
  causes,
  clusterName,
  commitId,
  dotted,
  limit,
  notice,
  prose,
  searchField,
  section,
  showMore,
} from "./parts.js";
import { ask, changed, store } from "./store.js";
import { SORTS, capital, counted, isOver, moment, span } from "./words.js";

const PAGE = 50;
const RECENT = 5;
const MOST_NAMES = 8;

/** The last answer. @type {{query: string, cluster: string, version: number, listing?: Listing, error?: string}} */
let known = { query: "", cluster: "", version: -1 };
let isAsking = false;

/** The listing as it was last fetched. If that is out of date, it is fetched again. @param {Record<string, string>} settings */
function load(settings) {
  const asked = {
    query: String(new URLSearchParams(settings)),
    cluster: settings.cluster,
    version: store.fleet.historyVersion,
  };
  if (
    !isAsking &&
    store.stream === "open" &&
    (known.query !== asked.query || known.version !== asked.version)
  ) {
    isAsking = true;
    ask(`/api/history?${asked.query}`)
      .then(
        (/** @type {Listing} */ listing) => (known = { ...asked, listing }),
        (/** @type {Error} */ error) => (known = { ...asked, error: error.message }),
      )
      .finally(() => {
        isAsking = false;
        changed();
      });
  }
  // While someone types, the last result stays. Another cluster's must not.
  return known.cluster === asked.cluster ? known : { listing: undefined, error: undefined };
}

export function historyPage() {
  const [q, cluster] = [setting("q"), setting("cluster")];
  const { listing, error } = load({ q, cluster, limit: String(limit(PAGE)) });
  const scope = cluster
    ? ["Of ", clusterName(cluster), ". ", h("a", { href: link("/history", { q }) }, "Show all clusters")]
    : "Which commit replaced which machines, and who approved it.";
  return [
    h("div.heading", null, h("h1", null, "History"), h("p.muted", null, scope)),
    h(
      "section",
      null,
      h("div.filters", null, searchField("Search machines, clusters, commits and authors")),
      results(listing, error, q),
    ),
  ];
}

/** @param {Listing | undefined} listing @param {string | undefined} error @param {string} q */
function results(listing, error, q) {
  const card = (/** @type {string} */ heading, /** @type {string} */ text) =>
    h("div.card", null, blank(heading, text));
  if (error) return card("The history cannot be read", error);
  if (!listing) return h("p.muted", null, "Reading the history…");
  if (listing.rollouts.length + listing.commands.length > 0)
    return [entries(listing, q, limit(PAGE)), listing.more && showMore(PAGE)];
  return q
    ? card(
        "Nothing matches",
        "A machine is here once a rollout has created or removed it. Those that came with their cluster, or by scaling up, are not.",
      )
    : card(
        "No rollouts are recorded",
        "Each rollout, scale-down and deletion is noted here, with its commit and its machines.",
      );
}

/** @param {string} cluster `namespace/name` */
export function recentHistory(cluster) {
  const { listing } = load({ cluster, limit: String(RECENT) });
  const past = listing && { ...listing, rollouts: listing.rollouts.filter((it) => it.ended) };
  return (
    past &&
    past.rollouts.length + past.commands.length > 0 &&
    section(
      "History",
      entries(past, "", RECENT),
      h("p.after", null, h("a", { href: link("/history", { cluster }) }, "All of this cluster's history")),
    )
  );
}

/** Newest first. @param {Listing} listing @param {string} q @param {number} most */
function entries({ rollouts, commands, more }, q, most) {
  const all = [
    ...rollouts.map((it) => ({ time: Date.parse(it.started ?? it.seen), draw: () => rolloutCard(it, q) })),
    ...commands.map((it) => ({ time: Date.parse(it.time), draw: () => commandCard(it) })),
  ];
  return all
    .sort((one, other) => other.time - one.time)
    .slice(0, more ? most : undefined)
    .map((it) => it.draw());
}

/** @param {Command} act */
function commandCard({ time, command, objects, by, reason }) {
  const title = [
    by,
    h("span.plain", null, " ran "),
    h("code", null, command),
    objects.length > 0 &&
      h(
        "span.plain",
        null,
        ` on ${objects.slice(0, MOST_NAMES).join(", ")}`,
        objects.length > MOST_NAMES && ` and ${objects.length - MOST_NAMES} more`,
      ),
  ];
  const item = notice({
    key: time,
    tone: "idle",
    icon: "person",
    title,
    detail: reason && h("p", null, reason),
    action: h("span.muted", null, ago(time)),
  });
  return h("ul.card.list", { "data-key": time }, item);
}

/** @param {Past} past @param {string} q */
function rolloutCard(past, q) {
  const { namespace, cluster, pool, type, state, commit, started, ended, forecast } = past;
  const fact = (/** @type {string} */ name, /** @type {Child} */ value) =>
    value && h("div", { "data-key": name }, h("dt", null, name), h("dd", null, value));
  const origin = type === "unasked" ? "Started by hand, or by a time that came" : "No commit";
  const lasted = started && ended && `, took ${span((Date.parse(ended) - Date.parse(started)) / 1000, true)}`;
  const promise = `${forecast.certainty === "at-most" ? "at most " : ""}${forecast.remove} removed, ${forecast.create} created`;

  return h(
    "article.card",
    { "data-key": `${namespace} ${pool} ${started}` },
    h(
      "header.split",
      null,
      h(
        "div",
        null,
        h("h3", null, past.subject ?? origin),
        h(
          "p.muted",
          null,
          dotted(commit && commitId(commit), past.author, started && [moment(started), lasted]),
        ),
      ),
      badge(state),
    ),
    h(
      "dl.facts",
      null,
      fact(
        SORTS[type],
        dotted(
          clusterName(`${namespace}/${cluster}`),
          `${past.kind} ${pool}`,
          past.stage && `stage ${past.stage}`,
        ),
      ),
      fact("Because of", causes(past.causes)),
      fact("Consent", past.consents.map(({ what, by }) => `${what}, by ${by}`).join("; ")),
      fact("Forecast", forecast.certainty === "unknown" ? "Unknown" : capital(promise)),
      fact("Outcome", outcome(past)),
      fact("Removed", names(past.removed, q)),
      fact("Created", names(past.created, q)),
    ),
  );
}

/** @param {Past} past */
function outcome({ state, removed, created, difference, stall, forecast }) {
  if (!isOver(state)) return stall ? prose(stall) : "Not over yet";
  if (difference) return [badge("held", "Not as forecast"), " ", capital(difference)];
  const isKept = state === "finished" && forecast.certainty !== "unknown";
  return `${removed.length} removed, ${created.length} created${isKept ? ", as forecast" : ""}`;
}

/** Those that were searched for come first. @param {string[]} machines @param {string} q */
function names(machines, q) {
  const text = q.trim().toLowerCase();
  const isSought = (/** @type {string} */ name) => text !== "" && name.includes(text);
  const chip = (/** @type {string} */ name) => h(isSought(name) ? "mark.chip" : "span.chip", null, name);
  const all = [...machines.filter(isSought), ...machines.filter((name) => !isSought(name))];
  return (
    all.length > 0 && [
      h("div.chips", null, all.slice(0, MOST_NAMES).map(chip)),
      all.length > MOST_NAMES &&
        h(
          "details",
          null,
          h("summary", null, counted(all.length - MOST_NAMES, "other")),
          h("div.chips", null, all.slice(MOST_NAMES).map(chip)),
        ),
    ]
  );
}
