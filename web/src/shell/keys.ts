// The keys that work everywhere. The heat map has its own, in stripes/keys.ts.
import type { Store } from "../store";
import { save } from "./files";
import { tabsOf } from "./header";

export function onKey(store: Store, event: KeyboardEvent, root: ShadowRoot): void {
  if (!store.overview || event.defaultPrevented || event.altKey) return;
  const action = actionFor(store, event, root);
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

function actionFor(store: Store, event: KeyboardEvent, root: ShadowRoot): (() => unknown) | undefined {
  const key = event.key.toLowerCase();
  const focus = (selector: string) => root.querySelector<HTMLElement>(selector)?.focus();
  if (key === "escape") {
    return () => {
      store.drafts.discardTyped();
      focus('[aria-expanded="true"]');
      store.touch({ popover: null, help: false, cursor: null, chosen: null, editing: null, toast: null });
    };
  }
  if (store.ui.help) return;
  const typedIn = root.activeElement?.closest("input:not([type=checkbox]), select");
  if (event.ctrlKey || event.metaKey) {
    if (!store.canEdit) return;
    if (key === "s") return () => save(store, "analysis");
    if (typedIn?.matches(".search") || (key !== "z" && key !== "y")) return;
    return () => store.send({ ask: key === "y" || event.shiftKey ? "redo" : "undo" });
  }
  if (typedIn) return;
  const tab = tabsOf(store)[Number(key) - 1]?.[0];
  if (tab) return () => store.prefer({ tab });
  if (key === "/") return () => focus("main .search");
  if (key === "?") return () => store.touch({ help: true });
  if (key === "m") return () => focus(".heat-scroll");
  const move = ({ a: "best", e: "eliminate", r: "run" } as const)[key];
  return move && store.canEdit && !store.ui.popover ? () => store.send({ ask: "step", move }) : undefined;
}
