// Each commit's way through the stages.

import { link } from "./address.js";
import { approveButton } from "./dialogs.js";
import { h } from "./dom.js";
import {
  ago,
  ahead,
  badge,
  bar,
  blank,
  causes,
  clusterName,
  commitId,
  dotted,
  icon,
  removedOf,
  section,
  soakLeft,
} from "./parts.js";
import { store } from "./store.js";
import { STATES, counted, isOver, secondsSince, span } from "./words.js";

/** What the agent last said of a commit. @type {Record<string, State>} */
const RESULTS = {
  Settled: "finished",
  Progressing: "rolling",
  Stalled: "stalled",
  Held: "held",
  Failed: "unhealthy",
};

export function changesPage() {
  const { changes, commits } = store.fleet;
  const cards = (/** @type {string} */ heading, /** @type {Change[]} */ some) =>
    some.length > 0 &&
    section(
      heading,
      some.map((change) => changeCard(change, false)),
    );

  return [
    h(
      "div.heading",
      null,
      h("h1", null, "Changes"),
      h("p.muted", null, "Each commit that replaces machines, and how far it has come."),
    ),
    changes.length === 0 &&
      h(
        "section.card",
        null,
        blank(
          "No commit has replaced a machine yet",
          "Push an edit to a machine template or a version, and follow it here. `remuda plan` shows beforehand what it would do.",
        ),
      ),
    cards(
      "On its way",
      changes.filter((change) => !isOver(change.state)),
    ),
    cards(
      "Over",
      changes.filter((change) => isOver(change.state)),
    ),
    commits.length > 0 &&
      section("Commits that the agent has fetched", h("ul.card.list", null, commits.map(commitRow))),
  ];
}

/** @param {Overview["commits"][number]} entry @param {number} place */
function commitRow({ commit, subject, firstSeen, result }, place) {
  const isOvertaken = place > 0 && result !== "Settled" && result !== "Failed";
  return h(
    "li.row",
    { "data-key": commit },
    commitId(commit),
    h("span.text", null, subject),
    h("span.muted", null, ago(firstSeen)),
    isOvertaken ? badge("superseded", "Overtaken") : badge(RESULTS[result] ?? "queued", result),
  );
}

/** @param {Change} change @param {boolean} isBrief */
export function changeCard({ commit, seen, state, causes: edits, stages }, isBrief) {
  const history =
    commit && !isBrief && h("a", { href: link("/history", { q: commit.id.slice(0, 8) }) }, "Its machines");
  const subject = commit?.subject ?? "An edit with no commit";
  return h(
    "article.card",
    { "data-key": commit?.id ?? seen },
    h(
      "header.split",
      null,
      h(
        "div",
        null,
        h("h3", null, isBrief ? h("a.name", { href: link("/changes") }, subject) : subject),
        h("p.muted", null, dotted(commit && commitId(commit.id), commit?.author, ago(seen), history)),
      ),
      badge(state),
    ),
    !isBrief && causes(edits),
    h(
      "ol.stages",
      null,
      stages.map((leg) => stage(leg, commit, isBrief)),
    ),
  );
}

/** @param {Leg} leg @param {Commit | null} commit @param {boolean} isBrief */
function stage(leg, commit, isBrief) {
  const name = h("h4", null, leg.name || "All clusters");
  if (!leg.state)
    return h("li.stage.idle", null, h("div.split", null, name), h("p.muted", null, "Nothing to roll here"));

  const [label, tone, shape] = STATES[leg.state];
  const counts = /** @type {[State, number][]} */ (Object.entries(leg.counts));
  const total = (/** @type {State[]} */ ...states) =>
    states.reduce((sum, state) => sum + (leg.counts[state] ?? 0), 0);
  const all = total(...counts.map(([state]) => state));
  const rolled = total("finished", "soaking", "unhealthy");
  // The machines of those that have yet to start are not counted.
  const done =
    leg.hasQueued || leg.toRemove === 0 ? rolled : Math.max(rolled, (all * leg.removed) / leg.toRemove);
  const progress = `${rolled} of ${counted(all, "cluster")} rolled`;

  const concerns = (/** @type {Approval} */ it) =>
    it.stage === leg.name && (!commit || it.commits.some(({ id }) => id === commit.id));
  const approvals = leg.counts.approval && !isBrief ? store.fleet.approvals.filter(concerns) : [];
  return h(
    `li.stage.${tone}`,
    null,
    h("div.split", null, name, h("span.status", null, icon(shape), leg.halted ? "Halted" : label)),
    bar(done, all, progress),
    h(
      "p",
      null,
      dotted(
        progress,
        !isBrief &&
          (leg.hasQueued ? leg.removed > 0 && `${counted(leg.removed, "machine")} removed` : removedOf(leg)),
      ),
    ),
    prospects(leg).map((line) => h("p.muted", null, line)),
    !isBrief &&
      h(
        "ul.members",
        null,
        leg.clusters.map(([state, path]) =>
          h(
            `li.${STATES[state][1]}`,
            { "data-key": path },
            icon(STATES[state][2]),
            clusterName(path),
            h("span.muted", null, STATES[state][0].toLowerCase()),
          ),
        ),
        all > leg.clusters.length &&
          h(
            "li",
            null,
            h("a", { href: link("/", { stage: leg.name }) }, `and ${all - leg.clusters.length} more`),
          ),
      ),
    approvals.map(approveButton),
  );
}

/** What happens next in a stage, and when. @param {Leg} leg @returns {Child[]} */
function prospects(leg) {
  const { soakUntil, soakSeconds, windowOpens, earliestStart, state } = leg;
  const start = !windowOpens && earliestStart && secondsSince(earliestStart) < 0 && earliestStart;
  return [
    ...leg.waits.map((wait) => `It ${wait}`),
    windowOpens && ["Next window: ", ahead(windowOpens)],
    start && ["Not before ", ahead(start)],
    soakUntil && state === "soaking"
      ? soakLeft(soakUntil)
      : soakSeconds > 0 && state && !isOver(state) && `Then soaks for ${span(soakSeconds, true)}`,
  ].filter(Boolean);
}
