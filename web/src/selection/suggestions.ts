// Distortions, in plain words.
import type { RuleUse, Suggestion } from "../protocol";
import { progressOf, stopped } from "../shell/status";
import type { Store } from "../store";
import { button } from "../ui/controls";
import { h } from "../ui/dom";
import { count, countOf, percent } from "../ui/format";
import { changeLines } from "./change";

export function suggestionsPanel(store: Store) {
  const reading = store.read({ ask: "suggestions" });
  const { value = [], error, isStale, isStopped } = reading;
  const { allSuggestions } = store.ui;
  const shown = allSuggestions ? value : value.slice(0, 1);
  const more = button(
    allSuggestions ? "Show fewer" : `${count(value.length - 1)} more`,
    () => store.touch({ allSuggestions: !allSuggestions }),
    { class: "plain" },
  );
  const found = value.length
    ? shown.map((suggestion) => card(store, suggestion))
    : h("p.quiet", {}, error ?? "No group of rows distorts the selection.");
  return h(
    "section.suggestions",
    { "aria-label": "Suggestions", "aria-busy": isStale },
    h(".panel-head", {}, h("h2", {}, "Suggestions"), !isStale && value.length > 1 && more),
    // An old suggestion has old figures, and may not hold any more. It only keeps its room.
    h(
      ".stack",
      {},
      h(".result", { inert: isStale }, found),
      isStale && !isStopped && progressOf(store, ["suggestions"], "Looking for rows that distort"),
      stopped(store, reading),
    ),
  );
}

function card(store: Store, suggestion: Suggestion) {
  const { key } = suggestion;
  const use = (how: RuleUse) => async () => {
    store.touch({ preview: null });
    if ((await store.send({ ask: "suggestion", key, use: how })) && how === "show")
      store.prefer({ tab: "stripes" });
  };
  return h(
    "article.suggestion",
    {
      key,
      onpointerenter: () => store.touch({ preview: suggestion }),
      onpointerleave: () => store.touch({ preview: null }),
    },
    h("p", {}, distortionText(store, suggestion), " Without them:"),
    changeLines(suggestion, "Selection gains", "Selection drops"),
    store.canEdit &&
      h(
        ".moves",
        {},
        button("Switch off", use("exclude"), { class: "primary" }),
        button("Show as a stripe", use("show")),
      ),
  );
}

export const distortionText = (store: Store, { text, size, columns, before, after }: Suggestion) => [
  `The ${countOf(size, "row")} (${percent(size / store.overview.active)}) where `,
  h("b", {}, text),
  ` stand apart in ${countOf(columns, "column")}, and so make them look related. They cause `,
  h(
    "b",
    {
      title: `Without them, the mean Cramér's V falls from ${before.toPrecision(2)} to ${after.toPrecision(2)}`,
    },
    percent(1 - after / before),
  ),
  ` of all dependence${store.overview.target === null ? "" : ", leaving the target aside"}.`,
];
