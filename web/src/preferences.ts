// How the user has arranged the page. The analysis itself lives in Python.

import type { Export } from "./protocol";

export type Dialect = NonNullable<Export["dialect"]>;

export interface Preferences {
  tab: "summary" | "stripes" | "buckets" | "subgroups" | "compare";
  order: "dependence" | "likeness" | "selected" | "table" | "name";
  search: string;
  theme: "light" | "dark" | null;
  dialect: Dialect;
  panel: boolean;
  segments: boolean;
}

const KEY = `striate-preferences ${location.pathname}`;
export const DEFAULTS: Preferences = {
  tab: "stripes",
  order: "dependence",
  search: "",
  theme: null,
  dialect: "duckdb",
  panel: true,
  segments: false,
};

// A browser may forbid storage, such as in a sandboxed frame. The page then works without it.
export function recall(defaults: Preferences): Preferences {
  try {
    return { ...defaults, ...JSON.parse(sessionStorage.getItem(KEY) ?? "{}") };
  } catch {
    return defaults;
  }
}

export function remember(preferences: Preferences): void {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(preferences));
  } catch {}
}
