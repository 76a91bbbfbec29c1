// Approve, pause, resume and replace. Each shows the machines concerned before it does anything.

import { byId, h, show, valueOf } from "./dom.js";
import { action, causes, commitId, dotted, markedState, notice, prose } from "./parts.js";
import { ask, isQueued, machinesOf, pathOf, store } from "./store.js";
import { capital, counted, distinct } from "./words.js";

const MOST_MACHINES = 50;
const MOST_CLUSTERS = 3;

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} body
 * @property {{label: string, action: string, subject: string, deleteFirst?: boolean, isGrave?: boolean}} [offer]
 * Without one it only informs.
 */

/** What is shown stays as it was, so that a person agrees to what they have read. @param {Question} question */
function open({ title, body, offer }) {
  let reason = "";
  const content = h("div.body", null, body);
  const close = (/** @type {string} */ label) =>
    h("button", { type: "button", "data-key": "close", onclick: () => dialog.close() }, label);
  const footer = h("footer");
  const outcome = h("ul.outcome", { role: "status" });
  const field = h(
    "label.reason",
    null,
    "Reason, for the history (optional)",
    h("input", {
      maxlength: 500,
      autocomplete: "off",

      oninput: (event) => (reason = valueOf(event)),
    }),
  );

  const offerButtons = (/** @type {boolean} */ isBusy) =>
    show(/** @type {HTMLElement} */ (footer), [
      h("span.muted", null, store.fleet.user && `As ${store.fleet.user}`),
      close("Cancel"),
      h(
        offer?.isGrave ? "button.danger" : "button.primary",
        { type: "submit", disabled: isBusy },
        offer?.label,
      ),
    ]);
  const tell = (/** @type {boolean} */ isDone, /** @type {string[]} */ lines) =>
    outcome.replaceChildren(
      notice({
        key: "outcome",
        tone: isDone ? "good" : "bad",
        icon: isDone ? "check" : "cross",
        title: isDone ? "Done" : "That has failed",
        detail: lines.map((line) => h("p", null, prose(line))),
      }),
    );

  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (!offer) return;
    offerButtons(true);
    try {
      const order = {
        subject: offer.subject,
        deleteFirst: offer.deleteFirst,
        reason: reason.trim() || undefined,
      };
      /** @type {{lines: string[]}} */
      const { lines } = await ask(`/api/actions/${offer.action}`, order);
      tell(true, lines);
      content.remove();
      field.remove();
      footer.replaceChildren(close("Close"));
      footer.querySelector("button")?.focus();
    } catch (error) {
      tell(false, messageOf(error).split("\n"));
      offerButtons(false);
    }
  };

  if (offer) offerButtons(false);
  else footer.append(close("Close"));
  // The focus starts on the title, so that a key which is still down agrees to nothing.
  const heading = h("h2", { id: "dialog-title", tabindex: -1, autofocus: true }, title);
  dialog.replaceChildren(h("form", { onsubmit }, heading, content, offer && field, outcome, footer));
  if (!dialog.open) dialog.showModal();
}

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} text */
function paragraph(text) {
  return h("p", null, prose(text));
}

/** @param {Child} heading @param {Machine[]} machines */
function machineList(heading, machines) {
  const item = (/** @type {Machine} */ it) =>
    h(
      "li.split",
      null,
      h("span", null, it.name, h("span.muted", null, it.image && ` · ${it.image}`)),
      markedState(it.state),
    );
  return concerned(heading, machines.slice(0, MOST_MACHINES).map(item), machines.length - MOST_MACHINES);
}

/** @param {Child} heading @param {Child[]} items @param {number} more */
function concerned(heading, items, more) {
  return h(
    "div.concerned",
    null,
    h("h3", null, heading),
    h("ul", null, items, more > 0 && h("li.muted", null, `and ${more} more`)),
  );
}

/** The clusters that it would destroy. @param {Approval} approval */
function doomed({ stage, subjects }) {
  return stage ? [] : subjects.filter((it) => it.kind.startsWith("Cluster.")).map((it) => it.cluster);
}

/** @param {Approval} approval */
export function describeApproval(approval) {
  const { stage, count, remove, exact, commits, subjects, waits, givenBy } = approval;
  const clusters = distinct(subjects.map((it) => it.cluster));
  const more = clusters.length > MOST_CLUSTERS || count > subjects.length;
  const places = clusters.slice(0, MOST_CLUSTERS).join(", ") + (more ? " and others" : "");
  const loss = exact ? `Replaces ${counted(remove, "machine")}` : `Rolls ${counted(count, "pool")}`;
  const what = stage
    ? `${loss} in ${places}`
    : `${subjects[0]?.message ?? ""}${count > 1 ? ` (and ${count - 1} more)` : ""}`;
  return {
    title: `${stage ? `The stage ${stage}` : doomed(approval).length > 0 ? "Destroying a cluster" : "A removal"} needs your approval`,
    detail: h(
      "p",
      null,
      dotted(
        prose(what),
        ...commits.slice(0, 1).map((it) => [commitId(it.id), " ", it.subject]),
        givenBy ? `${givenBy} has approved it` : waits.length > 0 && "it can be given ahead of its turn",
      ),
    ),
  };
}

/** @param {Approval} approval */
export function approveButton(approval) {
  if (store.fleet.readOnly || approval.givenBy) {
    return h("button", { type: "button", onclick: () => approve(approval) }, "Show machines");
  }
  return action("Review…", () => approve(approval), { look: "primary", about: approval.code });
}

/** @param {Approval} approval */
function approve(approval) {
  const {
    code,
    stage,
    count,
    remove,
    exact,
    commits,
    causes: edits,
    notes,
    subjects,
    waits,
    givenBy,
  } = approval;
  const isGrave = doomed(approval).length > 0;
  const group = (/** @type {Subject} */ it) => {
    const known = store.clusters.get(it.cluster);
    const machines = new Map((known ? machinesOf(known) : []).map((machine) => [machine.name, machine]));
    const item = (/** @type {string} */ name) =>
      h("li.split", null, h("span", null, name), h("span.muted", null, machines.get(name)?.image));
    const named = it.machines.slice(0, MOST_MACHINES);
    const loss =
      it.remove === undefined ? `has ${counted(it.machines.length, "machine")}` : `loses ${it.remove}`;
    const heading = [
      it.cluster,
      h("span.plain.muted", null, ` · ${it.kind.split(".")[0]} ${it.name} · ${loss}`),
    ];
    return [
      !stage && paragraph(it.message),
      (it.machines.length > 0 || stage) &&
        concerned(heading, named.map(item), (it.remove ?? it.machines.length) - named.length),
    ];
  };
  const loss = exact
    ? `This replaces ${counted(remove, "machine")}.`
    : `The forecast is not exact. It counts ${counted(remove, "machine")} to replace.`;

  open({
    title: stage
      ? `Approve the stage ${stage}`
      : isGrave
        ? `Destroy ${doomed(approval).slice(0, MOST_CLUSTERS).join(", ")}${count > MOST_CLUSTERS ? " and more" : ""}`
        : "Approve a removal",
    body: [
      stage &&
        paragraph(
          `${loss} The code \`${code}\` is for this change alone, and lapses if Git asks for another.`,
        ),
      commits.map((it) => h("p", null, commitId(it.id), " ", dotted(it.subject, it.author))),
      causes(edits),
      notes.map((note) => paragraph(`${capital(note)}.`)),
      waits.map((wait) => paragraph(`Apart from this approval, the stage ${wait}.`)),
      subjects.map(group),
      count > subjects.length &&
        paragraph(`It is for ${count - subjects.length} more, which \`remuda plan\` names.`),
    ],
    offer:
      store.fleet.readOnly || givenBy
        ? undefined
        : { label: isGrave ? "Approve and destroy" : "Approve", action: "approve", subject: code, isGrave },
  });
}

/** @param {Cluster} cluster */
function unsettled(cluster) {
  return machinesOf(cluster).filter((machine) => machine.outdated || machine.state !== "current");
}

/** @param {Cluster} cluster */
export function pause(cluster) {
  const machines = unsettled(cluster);
  open({
    title: `Pause rollouts in ${pathOf(cluster)}`,
    body: [
      paragraph(
        "Pools that are rolling stop where they are, and keep their turn. No rollout starts until the cluster is resumed. Its other pools go on scaling and healing.",
      ),
      machines.length > 0
        ? machineList("Not yet at rest", machines)
        : paragraph("No machine is being replaced now."),
      machines.some((it) => it.state === "draining") &&
        paragraph("A machine that is draining already still goes."),
    ],
    offer: { label: "Pause", action: "pause", subject: pathOf(cluster) },
  });
}

/** @param {Cluster} cluster */
export function resume(cluster) {
  const outdated = machinesOf(cluster).filter((machine) => machine.outdated);
  const later = cluster.pools
    .filter((pool) => isQueued(pool, cluster))
    .flatMap((pool) => pool.machines)
    .filter((it) => !it.outdated);
  open({
    title: `Resume ${pathOf(cluster)}`,
    body: [
      paragraph(
        "Rollouts go on from where they stopped, and what Git asks for meanwhile is applied in its turn.",
      ),
      outdated.length > 0 && machineList("To be replaced", outdated),
      later.length > 0 && machineList("In pools whose rollouts are queued", later),
      outdated.length + later.length === 0 &&
        paragraph("No machine is outdated now. `remuda plan` shows what Git asks for."),
    ],
    offer: { label: "Resume", action: "resume", subject: pathOf(cluster) },
  });
}

/** @param {Cluster} cluster @param {Machine} machine */
export async function replace(cluster, machine) {
  const subject = `${cluster.namespace}/${machine.name}`;
  const title = "Replace a machine";
  const list = machineList(`In ${pathOf(cluster)}`, [machine]);
  try {
    /** @type {Replacement} */
    const { way, cause } = await ask(`/api/actions/replacement?${new URLSearchParams({ machine: subject })}`);
    /** @type {Record<Replacement["way"], [string, Question["offer"]?]>} */
    const ways = {
      successorFirst: [
        "Its pool makes a successor first. Once that is available, this machine is drained and deleted.",
        { label: "Replace", action: "replace", subject },
      ],
      deletionFirst: [
        `No successor can come first: ${cause}. This machine is drained and deleted at once.`,
        { label: "Delete it first", action: "replace", subject, deleteFirst: true, isGrave: true },
      ],
      begun: ["This machine is on its way out already."],
      refused: [`This machine ${cause}.`],
    };
    open({ title, body: [paragraph(ways[way][0]), list], offer: ways[way][1] });
  } catch (error) {
    open({ title, body: paragraph(messageOf(error)) });
  }
}
