// A cluster's pools: each machine, which goes next and why, and the capacity that is left meanwhile.

import { adjust, link, setting } from "./address.js";
import { replace } from "./dialogs.js";
import { h } from "./dom.js";
import { action, blank, dotted, markedState, marks, prose } from "./parts.js";
import { isQueued, store } from "./store.js";
import { counted, moment, secondsSince, span } from "./words.js";

const MOST_ROWS = 25;
const MOST_MARKS = 200;

/** @param {Cluster} cluster */
export function poolCards(cluster) {
  const lone = cluster.machines.filter(
    (machine) => !cluster.pools.some((pool) => pool.name === machine.leaves),
  );
  if (cluster.pools.length + lone.length === 0) {
    return h(
      "div.card",
      null,
      blank(
        "No pools yet",
        "A control plane, a MachineDeployment or a MachinePool shows here once it names this Cluster.",
      ),
    );
  }
  return [
    cluster.pools.map((pool) => poolCard(pool, cluster)),
    lone.length > 0 &&
      h(
        "article.card.list",
        { "data-key": "lone" },
        h("header.pool", null, h("h3", null, "Machines in no pool")),
        table(cluster, "-", lone, []),
      ),
  ];
}

/** @param {Pool} pool @param {Cluster} cluster */
function poolCard(pool, cluster) {
  const { name, kind, replicas, forecast } = pool;
  const machines = [...pool.machines, ...cluster.machines.filter((machine) => machine.leaves === name)];
  const size =
    replicas === null
      ? pool.available
        ? "available"
        : "not available"
      : `${pool.availableReplicas} of ${replicas} available`;

  return h(
    "article.card.list",
    { "data-key": `${kind} ${name}` },
    h(
      "header.pool",
      null,
      h(
        "div.text",
        null,
        h("h3", null, name),
        h("p.muted", null, dotted(kind, size, pool.version, pool.image)),
        machines.length > 0 && marks(machines, MOST_MARKS),
        outlook(pool, cluster),
      ),
      forecast && forecast.next.length > 0 && forecast.course.length > 1 && chart(forecast),
    ),
    machines.length > 0 && table(cluster, name, machines, forecast?.next ?? []),
  );
}

/** @param {Pool} pool @param {Cluster} cluster */
function outlook(pool, cluster) {
  const { forecast, reason, rolling, machines } = pool;
  const named = (/** @type {Removal} */ it) => [h("strong", null, it.machine), ` (${it.reason})`];
  const next = forecast?.next[0];
  if (next)
    return h(
      "p.next",
      null,
      cluster.paused ? "Next to go, once it is resumed: " : "Next to go: ",
      named(next),
    );
  if (reason) return h("p.next.message", null, prose(reason));
  if (machines.length > 0 && isQueued(pool, cluster))
    return h("p.next.muted", null, "None goes until its queued rollout starts.");
  if (forecast?.onScaleDown)
    return h("p.next.muted", null, "None is due to go. First in line is ", named(forecast.onScaleDown), ".");
  return (
    rolling && machines.length > 0 && h("p.next.muted", null, "Its provider decides which machine goes next.")
  );
}

/** @param {Forecast} forecast */
function chart({ course, floor }) {
  const top = Math.max(floor, ...course.map(([all]) => all), 1);
  const width = 100 / course.length;
  const level = (/** @type {number} */ count) => `${100 - (100 * count) / top}%`;
  const column = (/** @type {string} */ look, /** @type {number} */ place, /** @type {number} */ count) =>
    h(`rect.${look}`, {
      x: `${width * (place + 0.1)}%`,
      width: `${width * 0.8}%`,
      y: level(count),
      height: `${(100 * count) / top}%`,
    });

  const least = Math.min(...course.map(([, available]) => available));
  const summary = `At least ${least} available and at most ${top} in all; the floor is ${floor}`;
  return h(
    "figure",
    null,
    h(
      "svg.chart",
      { role: "img", "aria-label": summary },
      course.map(([all, available], place) => [
        column("all", place, all),
        column("available", place, available),
      ]),
      h("line.floor", { x1: 0, x2: "100%", y1: level(floor), y2: level(floor) }),
    ),
    h(
      "figcaption",
      null,
      h("span", null, "Next steps:"),
      h("span.key.available", null, `available, ${least} or more`),
      h("span.key.all", null, "all"),
      h("span.key.floor", null, `floor of ${floor}`),
    ),
  );
}

/** Those that need a look come first, and then those that go, in their order. @param {Machine} machine @param {Removal[]} next */
function rank(machine, next) {
  const urgent = ["stuck", "unhealthy", "draining", "starting"].indexOf(machine.state);
  const turn = next.findIndex((it) => it.machine === machine.name);
  return urgent >= 0 ? urgent - 4 : turn >= 0 ? turn : next.length + Number(!machine.outdated);
}

/** @param {Cluster} cluster @param {string} pool @param {Machine[]} machines @param {Removal[]} next */
function table(cluster, pool, machines, next) {
  const ranked = machines
    .map((machine) => ({ machine, rank: rank(machine, next) }))
    .sort((one, other) => one.rank - other.rank);
  const shown = setting("all") === pool ? ranked : ranked.slice(0, MOST_ROWS);
  const headings = ["Machine", "State", "Version", "Image", "Domain", "Age"].map((text) =>
    h("th", { scope: "col" }, text),
  );

  return [
    h(
      "table.machines",
      null,
      h(
        "thead",
        null,
        h("tr", null, headings, !store.fleet.readOnly && h("th", { scope: "col", "aria-label": "Actions" })),
      ),
      h(
        "tbody",
        null,
        shown.map(({ machine }) => row(cluster, machine, next)),
      ),
    ),
    shown.length < ranked.length &&
      h(
        "button.more",
        { type: "button", onclick: () => adjust({ all: pool }) },
        `Show all ${counted(ranked.length, "machine")}`,
      ),
  ];
}

/** @param {Cluster} cluster @param {Machine} machine @param {Removal[]} next */
function row(cluster, machine, next) {
  const { name, state, created, reason, leaves } = machine;
  const turn = next.findIndex((it) => it.machine === name);
  const isGoing = state === "draining" || Boolean(leaves);
  const remark =
    leaves && state !== "draining"
      ? "It is being replaced, and goes once its successor is available."
      : reason;

  return h(
    "tr",
    { "data-key": name, "data-state": state },
    h(
      "th",
      { scope: "row" },
      h(
        "a.name",
        { href: link("/history", { q: name }), title: machine.node && `Node ${machine.node}` },
        name,
      ),
      turn >= 0 && h("span.turn", { title: next[turn].reason }, turn === 0 ? "next" : `#${turn + 1}`),
      remark && h("p.message.muted", null, prose(remark)),
    ),
    h("td.state", null, markedState(state)),
    h("td.minor", null, machine.version),
    h("td.minor", null, machine.image),
    h("td.minor", null, machine.failureDomain),
    h("td.minor", { title: created && moment(created) }, created && span(secondsSince(created))),
    !store.fleet.readOnly &&
      h(
        "td.act",
        null,
        !isGoing && action("Replace…", () => replace(cluster, machine), { about: name, look: "quiet" }),
      ),
  );
}
