// The first page: what needs a person, what is on its way, and every cluster.

import { adjust, clusterLink, link, setting } from "./address.js";
import { changeCard } from "./changes.js";
import { approveButton, describeApproval } from "./dialogs.js";
import { h, valueOf } from "./dom.js";
import {
  badge,
  blank,
  clusterName,
  commitId,
  dotted,
  legend,
  limit,
  marks,
  notice,
  prose,
  searchField,
  section,
  showMore,
} from "./parts.js";
import { machinesOf, pathOf, store } from "./store.js";
import { STATES, capital, compare, counted, distinct, isOver, isTrouble, urgency } from "./words.js";

const PAGE = 50;
const MOST_NOTICES = 5;
const MOST_CHANGES = 2;
const MOST_MARKS = 14;
/** Only a person ends these. @type {State[]} */
const STOPPED = ["paused", "suspended"];

/** @typedef {ReturnType<typeof summarize>} Row */

/** A cluster that changes is a new object. @type {WeakMap<Cluster, Row>} */
const rows = new WeakMap();

/** @type {Record<string, [heading: string, order: (one: Row, other: Row) => number]>} */
const COLUMNS = {
  name: ["Cluster", (one, other) => compare(one.path, other.path)],
  state: ["State", (one, other) => one.urgency - other.urgency],
  stage: ["Stage", (one, other) => placeOf(one) - placeOf(other)],
  version: ["Version", (one, other) => compare(one.versions[0] ?? "", other.versions[0] ?? "")],
  image: ["Image", (one, other) => compare(one.images[0] ?? "", other.images[0] ?? "")],
  machines: ["Machines", (one, other) => one.machines.length - other.machines.length],
};

/** @type {Record<string, [all: string, values: (row: Row) => string[]]>} */
const FILTERS = {
  state: [
    "All states",
    ({ cluster }) => (isTrouble(cluster.state) ? ["trouble", cluster.state] : [cluster.state]),
  ],
  stage: ["All stages", ({ cluster }) => (cluster.stage ? [cluster.stage] : [])],
  version: ["All versions", (row) => row.versions],
  image: ["All images", (row) => row.images],
};

/** The versions and images are those that run. @param {Cluster} cluster */
export function summarize(cluster) {
  const machines = machinesOf(cluster);
  const parts = [...machines, ...cluster.pools.filter((pool) => pool.machines.length === 0)];
  const path = pathOf(cluster);
  const versions = distinct(parts.map((it) => it.version));
  const images = distinct(parts.map((it) => it.image));

  const labels = Object.entries(cluster.labels).map(([name, value]) => `${name}=${value}`);
  const names = [...cluster.pools.map((it) => it.name), ...machines.flatMap((it) => [it.name, it.node])];
  const text = [path, cluster.stage, STATES[cluster.state][0], ...versions, ...images, ...labels, ...names]
    .join(" ")
    .toLowerCase();
  return { cluster, path, machines, versions, images, text, urgency: urgency(cluster.state) };
}

/** @param {Cluster} cluster */
function rowOf(cluster) {
  const row = rows.get(cluster) ?? summarize(cluster);
  rows.set(cluster, row);
  return row;
}

/** Clusters that match no stage go last. @param {Row} row */
function placeOf({ cluster }) {
  const { stages } = store.fleet;
  return cluster.stage ? stages.indexOf(cluster.stage) : stages.length;
}

export function fleetPage() {
  const { commit, commits, changes } = store.fleet;
  const all = [...store.clusters.values()].map(rowOf);
  const machines = all.reduce((sum, row) => sum + row.machines.length, 0);
  const subject = commits.find((it) => it.commit === commit)?.subject;
  const going = changes.filter((change) => !isOver(change.state));

  return [
    h(
      "div.heading",
      null,
      h("h1", null, "Fleet"),
      h(
        "p.muted",
        null,
        dotted(
          counted(all.length, "cluster"),
          counted(machines, "machine"),
          commit && ["at ", commitId(commit), subject && `: ${subject}`],
        ),
      ),
    ),
    attention(all),
    going.length > 0 &&
      section(
        "On its way",
        going.slice(0, MOST_CHANGES).map((change) => changeCard(change, true)),
        going.length > MOST_CHANGES &&
          h(
            "p.after",
            null,
            h("a", { href: link("/changes") }, `All ${going.length} changes that are on their way`),
          ),
      ),
    all.length > 0
      ? section("Clusters", filters(all), table(all))
      : h(
          "section.card",
          null,
          blank(
            "No clusters yet",
            "Commit a Cluster to the repository that `remuda run` follows, or apply a folder with `remuda sync`. It will show here at once.",
            "If you expected some, check `--kubeconfig` and `--context`.",
          ),
        ),
  ];
}

/** @param {Row[]} all */
function attention(all) {
  const { errors, approvals, holds, phase, agentAlive, gaps } = store.fleet;
  const troubled = all
    .filter((row) => isTrouble(row.cluster.state))
    .sort((one, other) => one.urgency - other.urgency);
  const lines = (/** @type {string[]} */ texts) => [
    texts.slice(0, MOST_NOTICES).map((text) => h("p", null, prose(text))),
    texts.length > MOST_NOTICES &&
      h(
        "details",
        null,
        h("summary", null, `${texts.length - MOST_NOTICES} more`),
        texts.slice(MOST_NOTICES).map((text) => h("p", null, prose(text))),
      ),
  ];

  const notices = [
    errors.length > 0 &&
      notice({
        key: "errors",
        tone: "bad",
        icon: "cross",
        title: "The sync is failing",
        detail: lines(errors),
      }),
    ...troubled.slice(0, MOST_NOTICES).map(troubleNotice),
    troubled.length > MOST_NOTICES &&
      notice({
        key: "more",
        tone: "idle",
        icon: "info",
        title: h(
          "a",
          { href: link("/", { state: "trouble" }) },
          `List all ${counted(troubled.length, "cluster")} with a problem`,
        ),
      }),
    holds.length > 0 &&
      notice({
        key: "holds",
        tone: "warn",
        icon: "stop",
        title: "Held back",
        detail: lines(holds.map((it) => it.message)),
      }),
    ...approvals.map((approval) =>
      notice({
        key: approval.code,
        tone: "ask",
        icon: "person",
        ...describeApproval(approval),
        action: approveButton(approval),
      }),
    ),
    // A cluster in trouble is the better place to start.
    troubled.length === 0 && haltNotice(),
    ...STOPPED.map((state) => stoppedNotice(all, state)),
  ].filter(Boolean);

  if (notices.length > 0) return section("Needs attention", h("ul.card.list", null, notices));
  // What cannot be seen is not thereby well.
  const isKnown = phase === "live" && store.stream === "open" && agentAlive !== false && gaps.length === 0;
  const calm = notice({
    key: "calm",
    tone: "good",
    icon: "check",
    title: "Nothing is wrong, and nothing waits for you",
  });
  return isKnown && all.length > 0 && h("section", { "data-key": "calm" }, h("ul.card.list", null, calm));
}

function haltNotice() {
  const leg = store.fleet.changes.flatMap((change) => change.stages).find((it) => it.halted);
  return (
    leg &&
    notice({
      key: "halt",
      tone: "warn",
      icon: "stop",
      title: `The stage ${leg.name} is halted`,
      detail: leg.waits.map((wait) => h("p", null, prose(`It ${wait}`))),
    })
  );
}

/** @param {Row[]} all @param {State} state */
function stoppedNotice(all, state) {
  const rows = all.filter((row) => row.cluster.state === state);
  if (rows.length <= 1) return rows[0] && troubleNotice(rows[0]);
  const [, tone, icon] = STATES[state];
  return notice({
    key: state,
    tone,
    icon,
    title: `${counted(rows.length, "cluster")} are ${state}`,
    action: h("a.button", { href: link("/", { state }) }, "List them"),
  });
}

/** @param {Row} row */
function troubleNotice({ cluster, path }) {
  const [label, tone, icon] = STATES[cluster.state];
  return notice({
    key: path,
    tone,
    icon,
    title: [clusterName(path), ` is ${label.toLowerCase()}`],
    detail: cluster.trouble && h("p.clamped", null, prose(cluster.trouble)),
    action: h("a.button", { href: clusterLink(path), "aria-label": `Open ${path}` }, "Open"),
  });
}

/** @param {Row[]} all */
function filters(all) {
  const select = (/** @type {string} */ name) => {
    const [everything, values] = FILTERS[name];
    const chosen = setting(name);
    const choices = distinct([chosen, ...all.flatMap(values)]);
    const label = (/** @type {string} */ value) => {
      if (name !== "state") return value;
      return value === "trouble" ? "Any problem" : (STATES[/** @type {State} */ (value)]?.[0] ?? value);
    };
    const options = choices.map((value) =>
      h("option", { value, selected: value === chosen, "data-key": value }, label(value)),
    );
    const oninput = (/** @type {Event} */ event) => adjust({ [name]: valueOf(event), limit: "" });
    return (
      choices.length > 0 &&
      h(
        "select",
        { "data-key": name, "aria-label": capital(name), oninput },
        h("option", { value: "" }, everything),
        options,
      )
    );
  };
  return h(
    "div.filters",
    null,
    searchField("Search clusters, machines and labels"),
    Object.keys(FILTERS).map(select),
  );
}

/** @param {Row[]} all */
function table(all) {
  const words = setting("q").toLowerCase().split(/\s+/);
  const chosen = Object.entries(FILTERS)
    .map(([name, [, values]]) => ({ wanted: setting(name), values }))
    .filter((it) => it.wanted);
  const found = all.filter(
    (row) =>
      words.every((word) => row.text.includes(word)) &&
      chosen.every(({ wanted, values }) => values(row).includes(wanted)),
  );
  if (found.length === 0) {
    return h(
      "div.card",
      null,
      blank(
        "No cluster matches",
        "Names of clusters, pools, machines and nodes are searched, and labels as `env=prod`.",
      ),
      h("a.button.more", { href: link("/") }, "Clear the filters"),
    );
  }

  const sort = setting("sort");
  const column = Object.keys(COLUMNS).find((name) => name === sort.replace(/^-/, "")) ?? "state";
  const sign = sort.startsWith("-") ? -1 : 1;
  found.sort((one, other) => sign * COLUMNS[column][1](one, other) || compare(one.path, other.path));

  const isStaged = store.fleet.stages.length > 0;
  const heading = (/** @type {string} */ name) => {
    const order = name === column && (sign > 0 ? "ascending" : "descending");
    const onclick = () => adjust({ sort: order === "ascending" ? `-${name}` : name });
    return h(
      "th",
      { scope: "col", "aria-sort": order, "data-key": name },
      h("button.sort", { type: "button", onclick }, COLUMNS[name][0]),
    );
  };
  const shown = found.slice(0, limit(PAGE));
  return [
    h(
      "div.card.list",
      null,
      h(
        "table.clusters",
        null,
        h(
          "thead",
          null,
          h(
            "tr",
            null,
            Object.keys(COLUMNS)
              .filter((name) => isStaged || name !== "stage")
              .map(heading),
          ),
        ),
        h(
          "tbody",
          null,
          shown.map((row) => tableRow(row, isStaged)),
        ),
      ),
    ),
    h(
      "div.after",
      null,
      h("p.muted", null, `${shown.length} of ${counted(found.length, "cluster")}`),
      legend(),
    ),
    shown.length < found.length && showMore(PAGE),
  ];
}

/** @param {string[]} values */
function some(values) {
  return values.length > 2 ? `${values[0]} and ${values.length - 1} more` : values.join(", ");
}

/** @param {Row} row @param {boolean} isStaged */
function tableRow({ cluster, path, machines, versions, images }, isStaged) {
  const sized = cluster.pools.filter((pool) => pool.replicas !== null);
  const lone = cluster.machines.filter((machine) => !machine.leaves);
  const wanted = sized.reduce((sum, pool) => sum + (pool.replicas ?? 0), lone.length);
  const available = sized.reduce(
    (sum, pool) => sum + pool.availableReplicas,
    cluster.machines.filter((it) => it.available).length,
  );

  return h(
    "tr",
    { "data-key": path },
    h("th", { scope: "row" }, clusterName(path)),
    h("td.state", null, badge(cluster.state)),
    isStaged && h("td.minor", null, cluster.stage),
    h("td.minor", { title: versions.join(", ") }, some(versions)),
    h("td.minor", { title: images.join(", ") }, some(images)),
    h(
      "td.count",
      null,
      h("span.ratio", { title: `${available} available, of ${wanted} wanted` }, `${available}/${wanted}`),
      marks(machines, MOST_MARKS),
    ),
  );
}
