import { progressOf } from "../shell/status";
import type { Store } from "../store";
import { comparisonKey } from "../ui/comparison";
import { blank, button } from "../ui/controls";
import { h } from "../ui/dom";
import { subgroupCard } from "./card";
import { searchForm } from "./form";

export function subgroupsView(store: Store) {
  const { value: found, error, isStale } = store.read({ ask: "subgroups" });
  const { searching, failure } = store.overview;
  const problem = failure ?? error;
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
    store.canEdit && searchForm(store, found?.search ?? null),
    searching &&
      h(
        ".searching",
        {},
        progressOf(store, "search", "Searching"),
        button("Cancel", () => store.send({ ask: "cancel" })),
      ),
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
          found.subgroups.map((_, index) => subgroupCard(store, found, index)),
        )
      : found && start,
  ];
}
