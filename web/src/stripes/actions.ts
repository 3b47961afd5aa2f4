// What a click or a key does in the heat map.
import type { Bucket } from "../protocol";
import type { Store } from "../store";

export const isOff = (store: Store, { key, off }: Bucket) => store.drafts.shown(`off ${key}`, off);

export function toggle(store: Store, column: string | null, bucket: Bucket | undefined) {
  if (!bucket) return;
  const off = !isOff(store, bucket);
  store.edit(
    `off ${bucket.key}`,
    off,
    { ask: "toggle", column, bucket: bucket.key, off },
    { ask: "stripes" },
  );
}

/** A search for the column has then done its work, and would only hide all others. */
export async function focusOn(store: Store, column: string | null) {
  if ((await store.send({ ask: "focus", column })) && store.preferences.search) store.prefer({ search: "" });
}

export function selectedNames(store: Store): string[] {
  const names = store.read({ ask: "selection" }).value?.selected.map(({ column }) => column) ?? [];
  return store.drafts.shown("selected", names);
}

export function select(store: Store, column: string) {
  const others = selectedNames(store).filter((name) => name !== column);
  const isIn = others.length < selectedNames(store).length;
  const command = { ask: "step", move: isIn ? "remove" : "add", column } as const;
  store.edit("selected", isIn ? others : [...others, column], command, { ask: "selection" });
}
