// The waterfall, and the tables of subgroups and columns. A click on a segment or a subgroup looks inside it.
import type { TableView, Waterfall } from "../protocol";
import { meter } from "../ui/controls";
import { type Child, h } from "../ui/dom";

/** Null where nothing can be asked. */
export type LookInside = ((scope: string) => unknown) | null;

const at = (share: number) => `${100 * share}%`;

function line(
  look: LookInside,
  scope: string | null | undefined,
  cells: (name: (text: string) => Child) => Child,
) {
  const isOpen = look && scope;
  const name = (text: string) =>
    h(
      "th",
      { scope: "row" },
      isOpen ? h("button.inside", { title: "Compare within these rows" }, text) : text,
    );
  return h("tr", isOpen ? { class: "open", onclick: () => look(scope) } : {}, cells(name));
}

const part = (title: string, legend: Child, headings: Child, lines: Child, kind = "") =>
  h(
    "section.part",
    {},
    h("h3", {}, title),
    h(
      "table.lines",
      { "aria-label": title, class: kind },
      h("thead", {}, h("tr", {}, headings)),
      h("tbody", {}, lines),
    ),
    h(".foot.quiet", {}, legend),
  );

export function waterfall({ title, headings, zero, steps, legend }: Waterfall, look: LookInside) {
  const bar = (kind: string, from = 0, to = 0) =>
    h(`span.${kind}`, {
      class: to < from && "down",
      style: `left:${at(Math.min(from, to))};width:${at(Math.abs(to - from))}`,
    });
  // A narrow window keeps the name, the bars and the last figure.
  const kind = (index: number) => (index < headings.length - 1 ? ".number.wide" : ".number");
  const lines = steps.map(({ cells: [text = "", ...figures], scope, ends: [start, middle, end] }) =>
    line(look, scope, (name) => [
      name(text),
      figures.map((figure, index) => h(`td${kind(index + 1)}`, {}, figure)),
      h(
        "td.fall",
        { "aria-hidden": true },
        h(
          "div",
          {},
          h("span.zero", { style: `left:${at(zero)}` }),
          bar("mix", start, middle),
          bar("rate", middle, end),
        ),
      ),
    ]),
  );
  const key = h(".key", {}, h("span.swatch.mix"), "Mix", h("span.swatch.rate"), "Rate");
  const head = [
    headings.map((text, index) => h(index ? `th${kind(index)}` : "th", {}, text)),
    h("th.fall", {}, key),
  ];
  return part(title, legend, head, lines, "waterfall");
}

export function table({ title, headings, figures, lines, scopes, legend }: TableView, look: LookInside) {
  const named = figures.indexOf(false);
  const isMain = (index: number) =>
    !figures[index] || ["difference", "distance"].includes(headings[index] ?? "");
  const props = (index: number) => ({
    class: [figures[index] && "number", !isMain(index) && "wide"].filter(Boolean).join(" "),
  });
  const rows = lines.map((cells, row) =>
    line(look, scopes[row], (name) =>
      cells.map((cell, index) =>
        index === named
          ? name(String(cell))
          : h("td", props(index), typeof cell === "number" ? meter(cell) : cell),
      ),
    ),
  );
  return part(
    title,
    legend,
    headings.map((text, index) => h("th", props(index), text)),
    rows,
  );
}
