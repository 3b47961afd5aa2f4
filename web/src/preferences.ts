// How the user has arranged the page. The analysis itself lives in Python.

export interface Preferences {
  tab: "stripes" | "buckets" | "subgroups";
  order: "dependence" | "likeness" | "selected" | "table" | "name";
  search: string;
  theme: "light" | "dark" | null;
  panel: boolean;
  segments: boolean;
}

const KEY = "striate-preferences";
export const DEFAULTS: Preferences = {
  tab: "stripes",
  order: "dependence",
  search: "",
  theme: null,
  panel: true,
  segments: false,
};

// A browser may forbid storage, such as in a sandboxed frame. The page then works without it.
export function recall(): Preferences {
  try {
    return { ...DEFAULTS, ...JSON.parse(sessionStorage.getItem(KEY) ?? "{}") };
  } catch {
    return DEFAULTS;
  }
}

export function remember(preferences: Preferences): void {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(preferences));
  } catch {}
}
