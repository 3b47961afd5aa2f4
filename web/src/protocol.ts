// What the page may ask, and what it gets back. The Python side is workbench/requests.py and workbench/views/.

export type Kind = "numeric" | "date" | "boolean" | "ordinal" | "nominal";

export interface Overview {
  name: string;
  rows: number;
  active: number;
  columns: { name: string; kind: Kind }[];
  notes: string[];
  /** Null while a rule is shown as a stripe. */
  focus: string | null;
  target: string | null;
  filters: { key: string; text: string; keep: boolean }[];
  undo: string | null;
  redo: string | null;
  /** An answer holds for as long as the stamp of its query stays the same. */
  stamps: Record<Query["ask"], string>;
  searching: boolean;
  /** Why the last search failed. */
  failure: string | null;
  /** In a report, the columns that can be the focus. */
  foci?: string[];
}

export interface Bucket {
  label: string;
  text: string;
  /** Active rows, and rows before any were switched off. */
  size: number;
  total: number;
  off: boolean;
}

export interface StripeColumn {
  name: string;
  strength: number;
  effects: number[];
  chi2: number[];
}

export interface Stripes {
  focus: string | null;
  stripes: Bucket[];
  columns: StripeColumn[];
}

/** A value of a nominal or ordinal column, or a fine bin of a numeric one, labelled by its lower edge. */
export interface Part {
  code: number;
  label: string;
  size: number;
}

export interface PartitionBucket extends Bucket {
  missing: boolean;
  parts: Part[];
}

export interface Partition {
  name: string;
  kind: Kind;
  kinds: Kind[];
  edited: boolean;
  buckets: PartitionBucket[];
}

export interface Ranked {
  name: string;
  gain: number;
  reason: string;
}

export interface Selection {
  method: string;
  methods: string[];
  selected: Ranked[];
  candidates: Ranked[];
  pinned: string[];
  banned: string[];
  /** The score after each selected column, in their order. */
  curve: number[];
  last: string;
  change: Change | null;
}

export interface Change {
  enter: string[];
  leave: string[];
}

export interface Suggestion extends Change {
  key: string;
  text: string;
  size: number;
  /** In how many columns the rows stand apart. */
  columns: number;
  before: number;
  after: number;
}

export interface Condition {
  column: string;
  text: string;
  mayBeMissing: boolean;
  range: { low: string; high: string; sign: string } | null;
  values: (Part & { chosen: boolean })[] | null;
}

export interface Subgroup {
  text: string;
  conditions: Condition[];
  size: number;
  figures: { label: string; value: string; remark: string }[];
  edited: boolean;
  /** For each target, its distribution among the subgroup's rows. */
  shares: number[][];
}

export interface Search {
  targets: string[];
  /** The place of the class of interest among the one target's values. */
  positive: number | null;
  depth: number;
  top: number;
  min_size: number;
  direction: "higher" | "lower" | "both" | null;
}

export interface Subgroups {
  search: Search | null;
  title: string;
  summary: string[];
  /** A numeric target has `ends`: where its histogram starts and stops. */
  targets: { name: string; labels: string[]; shares: number[]; ends: string[] | null }[];
  subgroups: Subgroup[];
}

export interface Progress {
  task: string;
  stage: string;
  done: number;
  total: number;
}

export type Status = { tasks: Progress[] } & Pick<Overview, "searching">;

export type Query =
  | { ask: "stripes" | "likeness" | "selection" | "suggestions" | "subgroups" }
  | { ask: "cells" | "partition"; column: string };

export interface Answers {
  stripes: Stripes;
  /** The columns, with those of similar stripes together. */
  likeness: string[];
  /** The rows of each stripe in each of the column's buckets. */
  cells: number[][];
  partition: Partition;
  selection: Selection;
  suggestions: Suggestion[];
  subgroups: Subgroups;
}

export type Move = "best" | "eliminate" | "run" | "clear" | "all";
export type ColumnMove = "add" | "remove" | "pin" | "ban" | "release";
export type RuleUse = "show" | "keep" | "exclude";

/** Each is answered with the new overview. */
export type Command =
  | { ask: "overview" | "undo" | "redo" | "cancel" }
  | { ask: "focus" | "reset"; column: string }
  | { ask: "toggle"; column: string | null; bucket: number }
  | { ask: "unfilter"; key: string }
  | { ask: "boundary"; column: string; bucket: number; value: string }
  | { ask: "split"; column: string; bucket: number }
  | { ask: "merge" | "reorder"; column: string; bucket: number; to: number }
  | { ask: "regroup"; column: string; code: number; to: number | null }
  | { ask: "retype"; column: string; kind: Kind }
  | { ask: "flexi"; column: string; target: string }
  | { ask: "step"; move: Move | ColumnMove; column?: string }
  | { ask: "goal"; target: string | null; method: string | null }
  | { ask: "suggestion"; key: string; use: RuleUse }
  | { ask: "search"; search: Search }
  | { ask: "subgroup"; subgroup: number; use: RuleUse }
  | { ask: "restore"; subgroup: number }
  | { ask: "condition"; subgroup: number; column: string; edit: ConditionEdit }
  | { ask: "open"; text: string };

export type ConditionEdit =
  "present" | "missing" | "remove" | { low: string; high: string } | { codes: number[] };
export type Export = "analysis" | "csv" | "parquet" | "rules" | "sql" | "python" | "report";
export type Request = Query | Command | { ask: "progress" } | { ask: "export"; what: Export };

/** With none of its keys, the work was cancelled. `stamp` is that of the state in which a query was answered. */
export interface Reply {
  answer?: unknown;
  stamp?: string;
  error?: string;
  file?: File;
}

/** The one way in which the page reaches the analysis: over HTTP, through a notebook, or inside a report. */
export type Connector = (request: Request) => Promise<Reply>;
