import { JOBS, type Reading, type Store } from "../store";
import { button, iconButton, meter } from "../ui/controls";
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

/** What is wrong for as long as it lasts. */
export function notices({ link: { lost }, overview: { saved_to, save_problem } }: Store) {
  const kept = saved_to
    ? [
        "Your analysis is saved in ",
        h("code", {}, saved_to),
        ". To go on, start again with that as the output.",
      ]
    : "Nothing had been saved.";
  return [
    lost && h("p.notice", { role: "alert" }, h("b", {}, lost), " Nothing can be changed meanwhile. ", kept),
    save_problem &&
      h(
        "p.notice",
        { role: "alert" },
        h("b", {}, save_problem),
        saved_to
          ? [" The analysis goes to ", h("code", {}, saved_to), " instead."]
          : " Use Save to keep your work.",
      ),
  ];
}

/** The progress of the first of these tasks, with a button that cancels them all. */
export function progressOf(store: Store, tasks: string[], otherwise: string) {
  if (store.link.lost) return null;
  const progress = store.link.progress.find(({ task }) => task === tasks[0]);
  const share = progress ? progress.done / (progress.total || 1) : 0;
  const bar = meter(share, {
    role: "progressbar",
    "aria-label": otherwise,
    "aria-valuenow": Math.round(100 * share),
    class: !share && "waiting",
  });
  return h(
    ".progress",
    {},
    h("span.quiet.clip", {}, `${progress?.stage || otherwise}…`),
    button("Cancel", () => store.cancel(tasks), { class: "plain" }),
    bar,
  );
}

/** Stands by figures that are out of date and are not being counted. */
export const stopped = (store: Store, { isStopped }: Reading<unknown>) =>
  isStopped &&
  h(
    "p.stopped",
    {},
    h("span.quiet", {}, "Stopped: what is shown is out of date."),
    !store.link.lost && button("Go on", () => store.resume(), { class: "plain" }),
  );

/** For long work that has no place of its own on the page. */
export function working(store: Store, hasPanel: boolean) {
  const placed = [
    store.preferences.tab === "subgroups" && "search",
    store.preferences.tab === "compare" && "compare",
    ...(hasPanel ? ["selection", "suggestions"] : []),
  ];
  const tasks = store.link.progress.map(({ task }) => task).filter((task) => !placed.includes(task));
  const isOwn = store.isBusy || JOBS.some((job) => store.overview[job]?.running);
  return isOwn && tasks.length > 0 && h(".working", {}, progressOf(store, tasks, "Counting"));
}
