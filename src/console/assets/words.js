// States, counts and times in words. Each state has a shape too, so none is told by colour alone.

/** The most urgent first. @type {Record<State, [label: string, tone: Tone, icon: string]>} */
export const STATES = {
  stalled: ["Stalled", "bad", "alert"],
  unhealthy: ["Unhealthy", "bad", "cross"],
  unavailable: ["Unavailable", "bad", "cross"],
  held: ["Held", "warn", "stop"],
  paused: ["Paused", "warn", "pause"],
  suspended: ["Suspended", "warn", "pause"],
  deleting: ["Deleting", "busy", "down"],
  rolling: ["Rolling", "busy", "cycle"],
  starting: ["Starting", "busy", "up"],
  approval: ["Needs approval", "ask", "person"],
  soaking: ["Soaking", "busy", "hourglass"],
  queued: ["Queued", "idle", "clock"],
  reverted: ["Reverted", "warn", "back"],
  superseded: ["Superseded", "idle", "skip"],
  finished: ["Finished", "good", "check"],
  available: ["Available", "good", "check"],
};

/** @type {Record<MachineState, [label: string, tone: Tone]>} */
export const MACHINE_STATES = {
  current: ["Current", "good"],
  outdated: ["Outdated", "warn"],
  starting: ["Starting", "busy"],
  draining: ["Draining", "ask"],
  unhealthy: ["Unhealthy", "bad"],
  stuck: ["Stuck", "bad"],
};

/** @type {Record<Sort, string>} */
export const SORTS = {
  rollout: "Rollout",
  unasked: "Rollout",
  "scale-down": "Scale-down",
  deletion: "Deletion",
};

const URGENCY = Object.keys(STATES);
const NUMBERS = new Intl.NumberFormat("en");
const MOMENTS = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});

/** Numbers inside names are compared as numbers. */
export const compare = new Intl.Collator("en", { numeric: true }).compare;

/** The lower, the more urgent. @param {State} state */
export function urgency(state) {
  return URGENCY.indexOf(state);
}

/** @param {State} state */
export function isTrouble(state) {
  return urgency(state) <= urgency("held");
}

/** @param {State} state */
export function isOver(state) {
  return urgency(state) > urgency("queued");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** To the largest unit, or with `isFine` the two largest. @param {number} seconds */
export function span(seconds, isFine = false) {
  const whole = Math.max(0, Math.round(seconds));
  const counts = [
    Math.floor(whole / 86400),
    Math.floor(whole / 3600) % 24,
    Math.floor(whole / 60) % 60,
    whole % 60,
  ];
  const first = counts.findIndex((count) => count > 0);
  const isShown = (/** @type {number} */ place) =>
    place === first || (isFine && place === first + 1 && counts[place] > 0);
  return first < 0
    ? "0s"
    : counts.flatMap((count, place) => (isShown(place) ? [count + "dhms"[place]] : [])).join(" ");
}

/** Negative for a time to come. @param {Time} time */
export function secondsSince(time) {
  return (Date.now() - Date.parse(time)) / 1000;
}

/** In the reader's own zone. @param {Time} time */
export function moment(time) {
  return Number.isNaN(Date.parse(time)) ? time : MOMENTS.format(new Date(time));
}

/** @param {(string | null | undefined)[]} values */
export function distinct(values) {
  return [...new Set(values.flatMap((value) => value || []))].sort(compare);
}
