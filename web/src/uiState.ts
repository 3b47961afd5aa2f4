// What the user is in the middle of. None of it outlives the page.
import type { Change, CompareForm, SearchForm } from "./protocol";

export interface Cursor {
  /** Null on a stripe's label. */
  column: string | null;
  stripe: number;
}

export interface Drag {
  column: string;
  /** A boundary below this bucket, the bucket itself, or one of its values. */
  what: "boundary" | "bucket" | "value";
  bucket: number;
  value?: string;
  right: number;
  down: number;
  /** For a boundary, the fine bins that it has passed. Otherwise the bucket under the pointer. */
  to: number | null;
}

export const INITIAL_UI = {
  popover: null as string | null,
  pick: "",
  help: false,
  isPrinting: false,
  toast: null as { text: string; isError: boolean } | null,
  cursor: null as Cursor | null,
  /** The heat map's frame, and how far it is scrolled. */
  frame: { width: 0, height: 0, left: 0, top: 0 },
  preview: null as Change | null,
  bucketScroll: 0,
  chosen: null as { bucket: string } | null,
  drag: null as Drag | null,
  editing: null as { subgroup: string; aspect: string } | null,
  valueSearch: "",
  /** The forms as far as they were changed and not yet asked, and why the last question failed. */
  forms: {} as { search?: SearchForm; compare?: CompareForm },
  failures: {} as { search?: string; compare?: string },
  moreSelected: 0,
  allSuggestions: false,
};

export type UiState = typeof INITIAL_UI;
