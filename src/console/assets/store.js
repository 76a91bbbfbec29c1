// What the page knows, and the stream that keeps that up to date.

/** The server says something every five seconds. */
const LONGEST_SILENCE = 12_000;
const RETRY = 2_000;

export const store = {
  /** @type {Fleet} */
  fleet: {
    server: "",
    user: null,
    readOnly: true,
    phase: "loading",
    cause: null,
    staleSince: null,
    agentAlive: null,
    gaps: [],
    commit: null,
    commits: [],
    errors: [],
    holds: [],
    stages: [],
    approvals: [],
    changes: [],
    historyVersion: 0,
  },
  /** By `namespace/name`. @type {Map<string, Cluster>} */
  clusters: new Map(),
  /** `locked`: the console has a new token. @type {"open" | "lost" | "locked"} */
  stream: "open",
  heard: Date.now(),
};

let listener = () => {};
/** @type {EventSource | null} */
let source = null;
let timer = 0;

export function changed() {
  listener();
}

/** @param {() => void} onChange */
export function follow(onChange) {
  listener = onChange;
  // A browser has only six connections to one server, so a hidden page gives its own back.
  const attend = () => (document.hidden ? disconnect() : connect());
  document.addEventListener("visibilitychange", attend);
  attend();
}

/** Nothing is offered on data that may be out of date. */
export function mayAct() {
  return store.stream === "open" && store.fleet.phase === "live";
}

/** @param {Cluster} cluster */
export function pathOf(cluster) {
  return `${cluster.namespace}/${cluster.name}`;
}

/** @param {Cluster} cluster */
export function machinesOf(cluster) {
  return [...cluster.pools.flatMap((pool) => pool.machines), ...cluster.machines];
}

/** A Cluster takes the turn for all the pools of its topology. @param {Pool} pool @param {Cluster} cluster */
export function isQueued(pool, cluster) {
  const queued = cluster.rollouts.filter((it) => it.state === "queued" || it.state === "approval");
  return queued.some((it) => it.kind === "Cluster" || (it.kind === pool.kind && it.subject === pool.name));
}

/** Throws the server's own words. @template T @param {string} path @param {object} [body] @returns {Promise<T>} */
export async function ask(path, body) {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, body && post).catch(() => {
    throw new Error("The console does not answer. Check that `remuda ui` still runs.");
  });
  const answer = await response.json().catch(() => ({ error: `The answer was ${response.status}.` }));
  if (!response.ok) throw new Error([...(answer.lines ?? []), answer.error].join("\n"));
  return answer;
}

function disconnect() {
  source?.close();
  clearTimeout(timer);
}

function connect() {
  disconnect();
  timer = setTimeout(lose, LONGEST_SILENCE);
  source = new EventSource("/api/events");
  source.addEventListener("error", lose);
  source.addEventListener("beat", hear);
  source.addEventListener("update", take);
  source.addEventListener("view", (event) => {
    store.clusters.clear();
    take(event);
  });
}

/** @param {MessageEvent<string>} event */
function take(event) {
  /** @type {Update} */
  const { clusters, removed = [], ...rest } = JSON.parse(event.data);
  Object.assign(store.fleet, rest);
  clusters.forEach((cluster) => store.clusters.set(pathOf(cluster), cluster));
  removed.forEach((path) => store.clusters.delete(path));
  hear();
}

function hear() {
  clearTimeout(timer);
  timer = setTimeout(lose, LONGEST_SILENCE);
  store.stream = "open";
  store.heard = Date.now();
  changed();
}

async function lose() {
  disconnect();
  store.stream = store.stream === "locked" ? "locked" : "lost";
  timer = setTimeout(connect, RETRY);
  changed();

  // A stream does not tell why it was refused.
  const response = await fetch("/", { method: "HEAD" }).catch(() => null);
  if (response?.status === 401) store.stream = "locked";
  changed();
}
