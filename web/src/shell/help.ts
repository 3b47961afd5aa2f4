import type { Store } from "../store";
import { iconButton } from "../ui/controls";
import { h } from "../ui/dom";

const STEPS: [string, string][] = [
  [
    "Read a stripe.",
    "The focus column sorts the rows into stripes. A cell is strong where its column looks different in that stripe than in the other rows. Point at it to see how.",
  ],
  [
    "Look for a stripe that is strong in many columns.",
    "Those rows are unlike the rest, often because they say “no data” in many columns. They make unrelated columns look related, so that useful ones get dropped as redundant.",
  ],
  [
    "Switch it off.",
    "Every figure then uses the remaining rows, and the selection makes its steps again. Your file is never changed.",
  ],
  [
    "Take the result with you.",
    "Export the selected columns, the rules, or Python code that repeats it all.",
  ],
];

const KEYS: [string, string][] = [
  ["1 2 3 4", "Go to that tab"],
  ["/", "Find a column"],
  ["M", "Go to the heat map"],
  ["← ↑ ↓ →", "Move in it, or move a boundary"],
  ["Space", "Switch the stripe off or on"],
  ["F S", "Focus or select the column"],
  ["A E R", "Add best, eliminate, run to the end"],
  ["Shift+← →", "Move a bucket or a value"],
  ["Ctrl+Z Ctrl+Y", "Undo, redo"],
  ["Ctrl+S", "Save the analysis"],
];

export function help(store: Store) {
  const close = () => store.touch({ help: false });
  const keys = KEYS.map(([names, action]) => [
    h(
      "dt",
      {},
      names.split(" ").map((name) => h("kbd", {}, name)),
    ),
    h("dd", {}, action),
  ]);
  return h(
    ".backdrop",
    { onclick: (event) => event.target === event.currentTarget && close() },
    h(
      ".help",
      { role: "dialog", "aria-modal": true, "aria-label": "Help" },
      h(
        "section",
        {},
        h("h2", {}, "How it works"),
        h(
          "ol",
          {},
          STEPS.map(([lead, text]) => h("li", {}, h("b", {}, lead), ` ${text}`)),
        ),
      ),
      h("section", {}, h("h2", {}, "Keys"), h("dl", {}, keys)),
      iconButton("close", "Close", close, {
        after: (element, isNew) => isNew && element.focus(),
        "data-twin": "help",
      }),
    ),
  );
}
