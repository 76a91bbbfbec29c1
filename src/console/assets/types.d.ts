// The JSON of `src/report/console` and `src/report/history.rs`, for the type checker.

type Time = string;
type Tone = "good" | "busy" | "warn" | "bad" | "ask" | "idle";
type Child = Node | string | number | false | null | undefined | Child[];

type State =
  | "stalled"
  | "unhealthy"
  | "unavailable"
  | "held"
  | "paused"
  | "suspended"
  | "deleting"
  | "rolling"
  | "starting"
  | "approval"
  | "soaking"
  | "queued"
  | "reverted"
  | "superseded"
  | "finished"
  | "available";
type MachineState = "current" | "outdated" | "starting" | "draining" | "unhealthy" | "stuck";
type Sort = "rollout" | "unasked" | "scale-down" | "deletion";

interface Session {
  server: string;
  user: string | null;
  readOnly: boolean;
  phase: "loading" | "forbidden" | "failed" | "live" | "stale";
  cause: string | null;
  staleSince: Time | null;
  agentAlive: boolean | null;
  gaps: string[];
}

interface Overview {
  commit: string | null;
  commits: { commit: string; subject: string; firstSeen: Time; result: string }[];
  errors: string[];
  holds: Held[];
  stages: string[];
  approvals: Approval[];
  changes: Change[];
  historyVersion: number;
}

type Fleet = Session & Overview;
type Update = Session & Partial<Overview> & { clusters: Cluster[]; removed?: string[] };

interface Summary {
  kind: string;
  name: string;
  phase: string | null;
  version: string | null;
  image?: string;
  created: Time | null;
  available: boolean;
  reason: string | null;
}

interface Cluster extends Summary {
  namespace: string;
  labels: Record<string, string>;
  stage: string | null;
  state: State;
  trouble: string | null;
  suspended: boolean;
  paused: boolean;
  pools: Pool[];
  machines: Machine[];
  rollouts: Progress[];
  holds: Hold[];
  drift: { time: Time | null; object: string; message: string }[];
}

interface Pool extends Summary {
  replicas: number | null;
  availableReplicas: number;
  rolling: boolean;
  machines: Machine[];
  forecast: Forecast | null;
}

interface Forecast {
  floor: number;
  next: Removal[];
  course: [all: number, available: number][];
  onScaleDown: Removal | null;
}

interface Removal {
  machine: string;
  reason: string;
}

interface Machine extends Summary {
  state: MachineState;
  outdated: boolean;
  node: string | null;
  failureDomain: string | null;
  leaves?: string;
}

interface Held {
  guard: string;
  cluster: string;
  message: string;
  approval?: string;
}

interface Hold extends Held {
  cure: "approve" | "resume" | "expedite" | "wait" | "mend" | "mendStage";
}

interface Commit {
  id: string;
  subject: string;
  author: string;
}

interface Edit {
  kind: string;
  path: string;
  from: unknown;
  to: unknown;
  place: string | null;
}

interface Tally {
  removed: number;
  toRemove: number;
}

interface Progress extends Tally {
  kind: string;
  subject: string;
  type: Sort;
  state: State;
  commit: Commit | null;
  causes: Edit[];
  started: Time | null;
  soakUntil: Time | null;
  trouble: string | null;
}

interface Approval {
  code: string;
  stage?: string;
  count: number;
  remove: number;
  exact: boolean;
  causes: Edit[];
  notes: string[];
  commits: Commit[];
  subjects: Subject[];
  givenBy: string | null;
  waits: string[];
}

interface Subject {
  cluster: string;
  kind: string;
  name: string;
  message: string;
  size?: number;
  remove?: number;
  machines: string[];
}

interface Change {
  commit: Commit | null;
  seen: Time;
  state: State;
  causes: Edit[];
  stages: Leg[];
}

interface Leg extends Tally {
  name: string;
  state: State | null;
  counts: Partial<Record<State, number>>;
  clusters: [State, string][];
  soakSeconds: number;
  soakUntil: Time | null;
  needsApproval: boolean;
  waits: string[];
  halted: boolean;
  hasQueued: boolean;
  windowOpens?: Time;
  earliestStart?: Time;
}

interface Listing {
  rollouts: Past[];
  commands: Command[];
  more: boolean;
}

interface Past {
  namespace: string;
  cluster: string;
  kind: string;
  pool: string;
  type: Sort;
  state: State;
  stage: string | null;
  commit: string | null;
  author: string | null;
  subject: string | null;
  causes: Edit[];
  consents: { what: string; by: string }[];
  seen: Time;
  started: Time | null;
  ended: Time | null;
  forecast: { certainty: "exact" | "at-most" | "unknown"; create: number; remove: number };
  removed: string[];
  created: string[];
  difference: string | null;
  stall: string | null;
}

interface Command {
  time: Time;
  command: string;
  objects: string[];
  by: string;
  reason: string | null;
}

interface Replacement {
  way: "successorFirst" | "deletionFirst" | "begun" | "refused";
  cause: string | null;
}
