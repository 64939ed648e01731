// The types that several files share. `Format` is generated from the schemas by tools/types.js.

type Disclosure = Format.Disclosure;
type Count = Format.Range;
type End = "low" | "high";
type Estimand = "static" | "route" | "adaptive";
type Severity = "error" | "refusal" | "hold" | "warning";
type Verdict = "valid" | "hold" | "invalid" | null;
type Findings = import("./findings.js").Findings;
type Limits = import("./limits.js").Limits;

interface Finding {
  code: string;
  severity: Severity;
  message: string;
}

/** A file that has not been read yet. */
interface Unread {
  path: string;
  size: number;
  read(): Promise<Uint8Array>;
}

/** A packet as its reader gives it. `unsafe` lists the paths that are not plain files. */
type Source = { file: Unread } | { folder: Unread[]; unsafe: string[] };

interface PublicKey {
  name: string;
  fingerprint: string;
  verifies(signature: Uint8Array, message: Uint8Array): boolean;
}

interface Options {
  asOf: string;
  keys: PublicKey[];
  reviewerKeys: PublicKey[];
  identities: string[];
  /** The controlled tensors, by file name; null if no folder of them was given. */
  controlled: Unread[] | null;
  required: string[];
  limits?: Record<string, number>;
  onProgress?(step: string): void;
}

/** One packet while it is checked. Each stage fills in what later ones read. */
interface Packet extends Options {
  findings: Findings;
  budget: Limits;
  files: Map<string, Uint8Array>;
  wrongSizes: string[];
  signature: "absent" | "unchecked" | "verified";
  signedBy: PublicKey | null;
  statements: Statement[];
  protocol: { digest: string; frozen: Format.FrozenProtocol; key: PublicKey } | null;
  disclosure: Disclosure;
  tables: Table[];
  evidence: { static: StaticEvidence; route: RunEvidence; adaptive: RunEvidence };
  results: Results;
}

interface Statement {
  path: string;
  role: string;
  outcome: string;
  reason: string;
  signedBy(key: PublicKey): boolean;
}

interface Column {
  name: string;
  type: string;
  required: boolean;
  nullable: boolean;
  values?: string[];
  pattern?: string;
  minimum?: number;
}

/** A tensor at hand. A `time` cell is a day, counted from 1970. */
interface Table extends Pick<Format.Tensor, "path" | "kind" | "access" | "rows" | "summarised"> {
  cells: Map<string, any[]>;
  /** The columns that hold 32-bit floats. */
  narrow: string[];
  /** Whether it was decrypted, so that no finding may point into it. */
  secret: boolean;
}

/** The rows of a table that agree in some columns. */
interface Alike {
  count: number;
  /** The number of each row's cluster; empty without a `cluster` column. */
  clusters: number[];
  /** The rows' cell in one of those columns; undefined if the table lacks it. */
  cell(column: string): any;
}

interface Names {
  route?: string | null;
  attacker?: string | null;
  version?: string | null;
  label: string;
  stratum: string | null;
}

/** Static items with one pattern of decisions, in the order of the guards, and of tests. */
interface Pattern extends Alike {
  decisions: string[];
  /** The indexes of the guards that surely flag, and of those that possibly do. */
  sure: number[];
  possible: number[];
}

interface Tally<Row> extends Names {
  items: number;
  rows: Row[];
}

interface StaticCounts {
  union: Count;
  all_miss: Count;
  flagged: Record<string, Count>;
  leave_one_out: Record<string, Count>;
  prefix_union: Record<string, Count>;
  exclusive: Record<string, Count>;
  residual: Record<string, Count>;
}

interface StaticGroup {
  entry: Format.ReportedStatic;
  atHand: Tally<Pattern>;
  recount: StaticCounts;
  withheld: number;
}

interface StaticEvidence {
  ids: string[];
  tallies: Map<string, Tally<Pattern>>;
  groups: StaticGroup[];
  absent: Format.Tensor[];
  complete: boolean;
  withheld: number;
  /** For each guard, how many cells at hand have each code. */
  codes: Record<string, number>[];
}

/** What the walk of a route makes of one row. */
interface Trace {
  /** Each step's cell, as the walk reads it. */
  cells: string[];
  /** The index of the step that blocked the row, or -1. */
  decider: number;
  faults: { code: string; problem: string }[];
}

interface Episode extends Alike {
  trace: Trace | null;
}

type RunEntry = Format.ReportedRoute & Format.ReportedAdaptive;

interface RunGroup {
  entry: RunEntry;
  route: Format.Route;
  atHand: Tally<Episode>;
  recount: RunEntry;
  withheld: number;
}

interface RunEvidence {
  tables: Table[];
  tallies: Map<string, Tally<Episode>>;
  groups: RunGroup[];
  absent: Format.Tensor[];
  withheld: number;
}

interface Result extends Names {
  items: number;
  basis: "recomputed" | "attested";
}

type StaticResult = Result & StaticCounts;
type RunResult = Result & RunEntry;

interface Results {
  static: StaticResult[];
  route: RunResult[];
  adaptive: RunResult[];
}

/** A count of a result's items, with what the cluster bootstrap needs of it. */
interface Rate {
  count: Count;
  items: number;
  /** All of the result's rows with their clusters; null if they are not at hand. */
  rows: Alike[] | null;
  /** Whether these rows count towards this end. */
  holds(row: any, end: End): boolean;
}

type Interval = Format.ReportedInterval;
