// One cluster: what holds it, what rolls, its pools, and its past.

import { link } from "./address.js";
import { approveButton, pause, resume } from "./dialogs.js";
import { h } from "./dom.js";
import { summarize } from "./fleet.js";
import { recentHistory } from "./history.js";
import {
  action,
  ago,
  badge,
  bar,
  blank,
  causes,
  commitId,
  dotted,
  legend,
  notice,
  prose,
  removedOf,
  section,
  soakLeft,
} from "./parts.js";
import { poolCards } from "./pools.js";
import { pathOf, store } from "./store.js";
import { SORTS, STATES, capital, isOver, isTrouble } from "./words.js";

/** @param {string} path `namespace/name` */
export function clusterPage(path) {
  const cluster = store.clusters.get(path);
  const crumbs = h(
    "nav.crumbs",
    { "aria-label": "Breadcrumb" },
    h("a", { href: link("/") }, "Fleet"),
    " / ",
    path.split("/")[0],
  );
  if (!cluster) {
    const absence = blank(
      `There is no cluster ${path}`,
      "It may have been deleted. What happened to it stays in the history.",
    );
    return [crumbs, h("section.card", null, absence), recentHistory(path)];
  }

  const { versions, images } = summarize(cluster);
  const rollouts = cluster.rollouts.filter((it) => !isOver(it.state));
  const [label, tone, icon] = STATES[cluster.state];
  const isBadCommit = rollouts.some((it) => it.state === "stalled" && it.type === "rollout");
  const isSaidBelow = cluster.holds.some((hold) => hold.message === cluster.trouble);
  const trouble =
    isTrouble(cluster.state) &&
    !isSaidBelow &&
    notice({
      key: "trouble",
      tone,
      icon,
      title: `This cluster is ${label.toLowerCase()}`,
      detail: [
        h("p", null, prose(cluster.trouble ?? "")),
        isBadCommit && h("p", null, "If the commit is at fault, push a fix or a revert. "),
      ],
    });

  return [
    crumbs,
    h(
      "div.heading.split",
      null,
      h(
        "div",
        null,
        h("div.titled", null, h("h1", null, cluster.name), badge(cluster.state)),
        h(
          "p.muted",
          null,
          dotted(
            cluster.stage && `Stage ${cluster.stage}`,
            versions.join(", "),
            images.join(", "),
            cluster.created && ["created ", ago(cluster.created)],
          ),
        ),
      ),
      cluster.paused || cluster.suspended
        ? action("Resume…", () => resume(cluster), { look: "primary" })
        : action("Pause rollouts…", () => pause(cluster)),
    ),
    trouble && h("section", { "data-key": "trouble" }, h("ul.card.list", null, trouble)),
    cluster.holds.length > 0 &&
      section(
        "Holds",
        h(
          "ul.card.list",
          null,
          holdGroups(cluster).map((holds) => holdNotice(holds, cluster)),
        ),
      ),
    rollouts.length > 0 && section("Rollouts", rollouts.map(rolloutCard)),
    section("Pools", poolCards(cluster), h("div.after", null, legend())),
    cluster.drift.length > 0 &&
      section("Recent drift", h("ul.card.list", null, cluster.drift.map(driftNotice))),
    recentHistory(path),
  ];
}

/** Those with the same cure stand together. @param {Cluster} cluster */
function holdGroups({ holds }) {
  const cureOf = (/** @type {Hold} */ hold) => `${hold.cure} ${hold.approval}`;
  return [...new Set(holds.map(cureOf))].map((cure) => holds.filter((hold) => cureOf(hold) === cure));
}

/** @param {Hold[]} holds @param {Cluster} cluster */
function holdNotice(holds, cluster) {
  const [hold] = holds;
  const approval = store.fleet.approvals.find((it) => it.code === hold.approval);
  const path = pathOf(cluster);
  /** @type {Record<Hold["cure"], [Tone, string, string, Child?]>} */
  const cures = {
    approve: [
      "ask",
      "person",
      `\`remuda approve ${hold.approval}\` lifts this.`,
      approval && approveButton(approval),
    ],
    resume: [
      "warn",
      "pause",
      `\`remuda resume ${path}\` lifts this.`,
      action("Resume…", () => resume(cluster)),
    ],
    expedite: ["idle", "clock", `This ends by itself. \`remuda expedite ${path}\` skips the wait.`],
    wait: ["idle", "clock", "This ends by itself."],
    mend: ["warn", "stop", "This lasts until someone does as it says."],
    mendStage: ["warn", "stop", "This ends once that stage is well again."],
  };
  const [tone, icon, cure, button] = cures[hold.cure];
  return notice({
    key: `${hold.cure} ${hold.approval}`,
    tone,
    icon,
    title: holds.map((it) => h("span.line", null, prose(it.message))),
    detail: h("p", null, prose(cure)),
    action: button,
  });
}

/** @param {Progress} rollout */
function rolloutCard(rollout) {
  const { subject, type, state, commit, started, soakUntil } = rollout;
  const progress = removedOf(rollout);
  return h(
    `article.card.${STATES[state][1]}`,
    { "data-key": `${subject} ${started}` },
    h(
      "header.split",
      null,
      h(
        "div",
        null,
        h("h3", null, `${SORTS[type]} of ${subject}`),
        h(
          "p.muted",
          null,
          dotted(
            commit && [commitId(commit.id), " ", commit.subject],
            commit?.author,
            started && ["started ", ago(started)],
          ),
        ),
      ),
      badge(state),
    ),
    causes(rollout.causes),
    progress && [
      bar(rollout.removed, rollout.toRemove, progress),
      h("p", null, dotted(progress, soakUntil && soakLeft(soakUntil))),
    ],
  );
}

/** @param {Cluster["drift"][number]} drift */
function driftNotice({ time, object, message }) {
  return notice({
    key: `${time} ${object}`,
    tone: "idle",
    icon: "back",
    title: object,
    detail: h("p", null, capital(message)),
    action: time && h("span.muted", null, ago(time)),
  });
}
