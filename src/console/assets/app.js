// The frame around the pages, and the loop that draws them.

import { current, link } from "./address.js";
import { changesPage } from "./changes.js";
import { clusterPage } from "./cluster.js";
import { byId, h, show } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { historyPage } from "./history.js";
import { blank, dotted, icon, prose } from "./parts.js";
import { follow, store } from "./store.js";
import { capital, moment } from "./words.js";

const CLUSTERS = "/clusters/";
/** @type {Record<string, [title: string, draw: () => Child]>} */
const PAGES = {
  "/": ["Fleet", fleetPage],
  "/changes": ["Changes", changesPage],
  "/history": ["History", historyPage],
};

/** How far each page was scrolled when it was left. @type {Map<string, number>} */
const scrolls = new Map();
let shownPath = current().path;
let isDue = false;

/** @param {string} path @returns {[title: string, draw: () => Child]} */
function pageAt(path) {
  if (path.startsWith(CLUSTERS)) {
    const cluster = path.slice(CLUSTERS.length);
    return [cluster, () => clusterPage(cluster)];
  }
  return Object.hasOwn(PAGES, path)
    ? PAGES[path]
    : ["Not found", () => blank("There is no such page", "Choose Fleet, Changes or History above.")];
}

/** What stands in place of every page while there is no fleet to show. */
function obstacle() {
  const { phase, cause, user, server } = store.fleet;
  const said = capital(cause ?? "");
  switch (phase) {
    case "loading":
      return (
        store.stream === "open" &&
        h(
          "div.loading",
          null,
          h("progress", { "aria-label": "Loading" }),
          blank(
            "Listing the fleet…",
            `This waits for the API server${server && ` at ${server}`}. A large fleet takes some seconds.`,
          ),
        )
      );
    case "forbidden":
      return h(
        "div.card",
        null,
        blank(
          `${user ?? "This account"} may not list the fleet`,
          said,
          "Ask for the rights that `deploy/console` grants, or start `remuda ui` with another `--context`. This page goes on by itself once you have them.",
        ),
      );
    case "failed":
      return h(
        "div.card",
        null,
        blank(
          "The fleet cannot be listed",
          said,
          "Check that `--context` names the management cluster. On one without Cluster API, `remuda install` adds the kinds. This page keeps trying.",
        ),
      );
    default:
      return null;
  }
}

function banners() {
  const { phase, cause, staleSince, agentAlive, gaps } = store.fleet;
  const banner = (/** @type {Tone} */ tone, /** @type {string} */ title, /** @type {Child} */ text) =>
    h(
      `div.banner.${tone}`,
      { "data-key": title },
      h(
        "div.inner",
        null,
        icon(tone === "idle" ? "info" : "alert"),
        h("div", null, h("strong", null, title), " ", text),
      ),
    );
  const stale = (/** @type {Time} */ since, /** @type {string} */ text) =>
    banner("bad", `Stale since ${moment(since)}.`, prose(text));
  const heard = new Date(store.heard).toISOString();

  if (store.stream === "locked")
    return stale(
      heard,
      "The console has been started again. Open the address that it printed, which has its new token.",
    );
  if (store.stream === "lost")
    return stale(
      heard,
      "The console does not answer. Check that `remuda ui` still runs; this page keeps trying.",
    );
  if (phase === "stale")
    return stale(staleSince ?? heard, `${capital(cause ?? "")}. The console keeps trying.`);
  return (
    phase === "live" && [
      agentAlive === false &&
        banner(
          "warn",
          "No agent is alive,",
          prose(
            "so Git is not being followed, and holds and rollouts are as it left them. Start `remuda run`, or check `--name`.",
          ),
        ),
      gaps.length > 0 &&
        banner(
          "idle",
          "This view is incomplete.",
          h(
            "details",
            null,
            h("summary", null, "What is missing"),
            gaps.map((gap) => h("p", null, prose(gap))),
            h("p", null, prose("`deploy/console` has the rights that the console needs.")),
          ),
        ),
    ]
  );
}

/** @param {string} path */
function top(path) {
  const { phase, server, user, readOnly } = store.fleet;
  const here = path.startsWith(CLUSTERS) ? "/" : path;
  const tab = (/** @type {string} */ to) =>
    h("a", { href: link(to), "aria-current": to === here && "page" }, PAGES[to][0]);
  /** @type {Record<Session["phase"], [string, Tone]>} */
  const pulses = {
    loading: ["Loading", "idle"],
    live: ["Live", "good"],
    stale: ["Stale", "bad"],
    forbidden: ["No data", "bad"],
    failed: ["No data", "bad"],
  };
  const [pulse, tone] = pulses[store.stream === "open" ? phase : "stale"];

  return h(
    "div.inner",
    null,
    h("button.skip", { type: "button", onclick: () => byId("main").focus() }, "Skip to the content"),
    h(
      "a.brand",
      { href: link("/"), "aria-label": "Remuda" },
      h("img", { src: "/icon.svg", alt: "", width: 24, height: 24 }),
      h("span", null, "Remuda"),
    ),
    h("nav", { "aria-label": "Pages" }, Object.keys(PAGES).map(tab)),
    h("p.session", null, dotted(user, server, server && readOnly && "read-only")),
    h(`span.pulse.${tone}`, null, pulse),
  );
}

function draw() {
  isDue = false;
  const { path } = current();
  const [title, page] = pageAt(path);
  const isArrival = path !== shownPath;
  if (isArrival) scrolls.set(shownPath, scrollY);

  document.title = `${title} · Remuda`;
  show(byId("top"), top(path));
  show(byId("banners"), banners());
  show(byId("main"), h("div", { "data-key": path }, obstacle() ?? page()));

  if (isArrival) {
    shownPath = path;
    byId("main").focus({ preventScroll: true });
    scrollTo(0, path === "/" ? (scrolls.get(path) ?? 0) : 0);
  }
}

function drawSoon() {
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

history.scrollRestoration = "manual";
addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const search = document.getElementById("search");
  if (event.key === "/" && search && !isTyping) {
    event.preventDefault();
    search.focus();
  }
});
// Ages and soaks change with no news.
setInterval(drawSoon, 1000);
follow(drawSoon);
draw();
