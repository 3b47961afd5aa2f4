import { progressOf, stopped } from "../shell/status";
import type { Store } from "../store";
import { comparisonKey } from "../ui/comparison";
import { blank } from "../ui/controls";
import { h } from "../ui/dom";
import { subgroupCard } from "./card";
import { searchForm } from "./form";

export function subgroupsView(store: Store) {
  const reading = store.read({ ask: "subgroups" });
  const { value: found, error, isStale } = reading;
  const problem = store.ui.failures.search ?? error;
  const start = store.canEdit
    ? blank(
        "Which rows behave differently?",
        "Choose a target, such as who leaves or what a house costs. Striate then searches the active rows for short rules that describe where it is unusual.",
      )
    : blank(
        "No subgroups",
        "This report was made without a target. Give one with `striate report --target`.",
      );
  return [
    store.canEdit && searchForm(store, reading),
    store.overview.search?.running && progressOf(store, ["search"], "Searching"),
    stopped(store, reading),
    problem && h("p.failure", { role: "alert" }, problem),
    found?.search
      ? h(
          ".cards",
          { "aria-busy": isStale },
          h(
            ".found-head",
            {},
            h("div", {}, h("h2", {}, found.title), h("p.quiet", {}, found.summary.join(" "))),
            found.subgroups.length > 0 && comparisonKey("Subgroup"),
          ),
          found.subgroups.map((own, index) => subgroupCard(store, found, own, index + 1)),
        )
      : found && start,
  ];
}
