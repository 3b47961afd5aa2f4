import type { Store } from "../store";
import { iconButton, meter } from "../ui/controls";
import { h } from "../ui/dom";

export function toast(store: Store) {
  const { toast } = store.ui;
  if (!toast) return null;
  const props = { role: toast.isError ? "alert" : "status", class: toast.isError && "error" };
  return h(
    ".toast",
    props,
    h("span", {}, toast.text),
    iconButton("close", "Dismiss", () => store.touch({ toast: null })),
  );
}

export function progressOf(store: Store, task: string, otherwise: string) {
  const progress = store.progress.find((running) => running.task === task);
  const share = progress ? progress.done / (progress.total || 1) : 0;
  const bar = meter(share, {
    role: "progressbar",
    "aria-valuenow": Math.round(100 * share),
    class: !share && "waiting",
  });
  return h(".progress", {}, h("span.quiet.clip", {}, `${progress?.stage || otherwise}…`), bar);
}
