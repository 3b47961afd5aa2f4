import type { Preferences } from "../preferences";
import type { Store } from "../store";
import { DARK } from "../ui/colours";
import { button, iconButton, REPEATS } from "../ui/controls";
import { h } from "../ui/dom";
import { logo } from "../ui/icons";
import { exportMenu, openAnalysis, save } from "./files";

const TABS: [Preferences["tab"], string, string][] = [
  ["summary", "Summary", "The findings in short"],
  ["stripes", "Stripes", "Dependency View: which rows make columns depend on each other"],
  ["buckets", "Buckets", "Feature Partition View: how each column's values are grouped"],
  ["subgroups", "Subgroups", "Which rows behave differently in a target"],
  ["compare", "Compare", "How two groups of rows differ, and what that comes from"],
];

export const tabsOf = (store: Store) => TABS.slice(Number(store.canEdit));

export function header(store: Store) {
  const { name, undo, redo, saved_to } = store.overview;
  const { tab, panel } = store.preferences;
  const isDark = store.palette === DARK;
  const tabs = tabsOf(store).map(([id, label, title]) =>
    h(
      "button.tab",
      { role: "tab", title, "aria-selected": id === tab, onclick: () => store.prefer({ tab: id }) },
      label,
    ),
  );
  return h(
    "header",
    {},
    h(".brand", {}, logo(), h("b", {}, "Striate"), h("span.clip.quiet", { title: name }, name)),
    h("nav", { role: "tablist" }, tabs),
    h(
      ".tools",
      {},
      store.canEdit && [
        iconButton("undo", `Undo ${undo ?? ""}`, () => store.send({ ask: "undo" }), {
          disabled: !undo,
          ...REPEATS,
        }),
        iconButton("redo", `Redo ${redo ?? ""}`, () => store.send({ ask: "redo" }), {
          disabled: !redo,
          ...REPEATS,
        }),
        button("Open", () => openAnalysis(store), { title: "Open a saved analysis" }),
        button("Save", () => save(store, "analysis"), {
          title: `Download the whole analysis as a file.${saved_to ? `\nIt is also kept in ${saved_to} as it changes.` : ""}`,
        }),
      ],
      exportMenu(store),
      iconButton(
        "panel",
        panel ? "Hide the side panel" : "Show the side panel",
        () => store.prefer({ panel: !panel }),
        {
          disabled: tab !== "stripes" && tab !== "buckets",
        },
      ),
      iconButton("theme", isDark ? "Light colours" : "Dark colours", () =>
        store.prefer({ theme: isDark ? "light" : "dark" }),
      ),
      iconButton("help", "Help and keys", () => store.touch({ help: true }), { "data-twin": "help" }),
    ),
  );
}
