/* The data that report/*.c put into a page. An encoded string is a list of whole numbers, with
 * times in nanoseconds: see timeline/digits.js. In a trace, a rank is named by its index. */

interface Region {
  name: string;
  activity: string;
  /** Of its lanes, if it is never on a thread. */
  track?: Lane["track"];
  /** In a tuning run, the op that it is a part of. */
  op?: string;
}

interface Lane {
  name: string;
  track: "thread" | "stream" | "link";
  merged?: { below_us: number; exact_from_us: number; exact_to_us: number };
}

interface EncodedLane extends Lane {
  rows: number;
  spans: string;
}

interface Timeline {
  end_us: number;
  regions: Region[];
  ranks: { rank: number; number: number; start: number; end: number; lanes: EncodedLane[] }[];
  messages: string;
  messages_from_us: number;
  /** Null if no message is left out. */
  messages_to_us: number | null;
  path: string;
}

/** `ranks` has the first of a set of `rank_count`. */
interface RankSet {
  ranks: number[];
  rank_count: number;
}

interface Finding extends RankSet {
  kind: string;
  text: string;
  stake_us: number;
  start_us: number;
  end_us: number;
  region: number;
}

interface Slice extends RankSet {
  start_us: number;
  end_us: number;
  first_iteration: number;
  iterations: number;
  lost_us: number;
}

interface Trace {
  title: string;
  origin: string;
  span_count: number;
  message_count: number;
  communication_us: number;
  hidden_us: number;
  not_recorded: string[];
  warnings: string[];
  findings: Finding[];
  iterations: number;
  slices: Slice[];
  groups: (RankSet & { text: string; representative: number })[];
  outlier_count: number;
  outliers: { rank: number; text: string }[];
  ranks: string;
  /** `loads` is empty, and `typical_us` 0, if no loop was found. */
  heat: { columns: number; typical_us: number; shares: string; loads: string };
  matrix: { block: number; side: number; cells: string };
  calls_omitted: number;
  calls: {
    id: number;
    parent: number;
    region: number;
    calls: number;
    total_us: number;
    self_us: number;
  }[];
  timeline: Timeline;
}

interface Op {
  id: number;
  name: string;
  kind: string;
  /** These five come from the row of its kind, so that no view tests `kind`. */
  colour?: string;
  is_on_stream: boolean;
  is_kernel: boolean;
  has_messages: boolean;
  waits_in_mpi: boolean;
  /** A staging copy on a machine that needs none. */
  is_unstaged: boolean;
  is_capturable: boolean;
  /** In words, unless it runs on all. */
  ranks?: string;
  /** The first that runs it, for which `time_us` holds. */
  first_rank: number;
  time_us?: number;
  choice?: string;
  needs: number[];
  needs_previous: number[];
  /** The send whose messages it waits for, if no rank runs both. */
  sender?: number;
}

/** Lanes from 0 are streams, -1 is the link and -2 the host. The op is -1 at the end of the step. */
interface Interval {
  start: number;
  end: number;
  lane: number;
  op: number;
  waits: boolean;
  /** On the host; the op is then the first that the CUDA Graph holds. */
  is_graph_launch?: boolean;
}

interface Step {
  rank: number;
  end_us: number;
  intervals: Interval[];
}

/** Ranks with the same ops, which are at `places` in the order. The steps are of one of them. */
interface OpSet {
  ranks: string;
  places: number[];
  predicted?: Step;
  measured?: Step;
}

interface Shown {
  schedule: Schedule;
  /** `op_sets` has a spread of so many. */
  op_set_count: number;
  op_sets: OpSet[];
  predicted_steps: number;
  /** To finish. */
  last_rank: { predicted?: number; measured?: number };
}

/* The rest is as in the files of a results folder: see docs/formats.md and docs/commands.md. */

interface Rewrite {
  chunk?: string;
  chunks?: number;
  split?: string;
  neighbours?: number;
  pieces?: number;
  fuse?: string[];
  rotate?: string;
}

interface Schedule {
  rewrites?: Rewrite[];
  order: (string | { op: string; stream?: number; pieces?: number })[];
  high_priority_streams?: number[];
  cuda_graph?: boolean;
}

interface Search {
  evaluated: number;
  exhaustive: boolean;
  optimal: boolean;
  steps: number;
  streams: number;
  lower_bound_us: number;
  seconds: number;
  needed_seconds?: number;
  unconfirmed?: boolean;
  reduced?: { ranks: number; simulated: number };
  best: Prediction & { noiseless_us?: number };
  baseline: Prediction;
}

interface Prediction {
  predicted_us: number;
  predicted_interval_us?: [number, number];
}

interface Candidate extends Prediction {
  schedule: Schedule;
  measured_us: number;
  interval_us: [number, number];
  correct: boolean;
  fault?: string;
}

interface Validation {
  verdict: string;
  checked?: "results" | "messages";
  winner: number | null;
  baseline?: number;
  significant: boolean;
  gain?: number;
  gain_interval?: [number, number];
  /** The gain is the leader's over its rival in these. Both are candidates. */
  fresh_rounds?: { leader: number; rival: number; leader_us?: number[]; rival_us?: number[] };
  times_meaningless?: boolean;
  diagnosis?: string;
  accuracy?: {
    median_error: number | null;
    p90_error: number | null;
    pairs: number;
    pairs_ordered: number | null;
  };
  mispredicted?: { op: string; predicted_us: number; measured_us: number }[];
  candidates: Candidate[];
}

interface Rule {
  class: number;
  precision: number | null;
  tried: number;
  conditions: { text: string; cost: number | null }[];
}

interface Rules {
  times: "predicted" | "measured";
  summary: string;
  classes: { name: string; from_us: number; to_us: number }[];
  rules: Rule[];
  accuracy: number | null;
  times_us: number[];
}

interface Link {
  latency_us: number;
  bandwidth_bytes_per_s?: number;
  eager_limit_bytes?: number;
  progress?: string;
}

interface Series {
  median_error?: number;
  bytes: number[];
  time_us: number[];
}

interface Machine {
  name: string;
  ranks_per_node: number;
  network?: Link;
  intra_node?: Link;
  gpu?: { per_node: number; aware_mpi: boolean; graph_launch_us?: number };
  nccl?: { network?: Link; intra_node?: Link };
  measured?: Record<string, string>;
  notes?: string[];
  samples?: Record<string, Series>;
}

interface Tuning {
  /** Each op comes after those that it needs. */
  graph: {
    name: string;
    ranks: number;
    device?: string;
    has_bodies: boolean;
    is_drawn: boolean;
    runs_ahead: boolean;
    ops: Op[];
    /** Of the schedules that are shown with other rewrites than the one that is drawn. */
    other_ops?: Op[];
  };
  machine: Machine;
  assumptions: string[];
  /** Validation showed a fault, so the search and the rules are left out. */
  is_faulty: boolean;
  search?: Search;
  sample?: { predicted_us: number }[];
  validation?: Validation;
  rules?: Rules;
  baseline?: Shown;
  winner?: Shown;
  rival?: Shown;
}
