// How the score grows with each selected column.
import type { SelectionView } from "../protocol";
import { h } from "../ui/dom";
import { countOf, percent } from "../ui/format";

const [WIDTH, HEIGHT, MARGIN] = [300, 56, 5];
const MAX_DOTS = 40;

export function curve({ curve: scores, selected }: SelectionView) {
  const x = (columns: number) => MARGIN + ((WIDTH - 2 * MARGIN) * columns) / scores.length;
  const y = (share: number) => HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * share;
  const points = [0, ...scores].map((share, columns) => `${x(columns)},${y(share)}`).join(" ");
  const dots = scores.map((share, index) =>
    h(
      "circle",
      { cx: x(index + 1), cy: y(share), r: 3 },
      h("title", {}, `With ${selected[index]?.name}: ${percent(share)}`),
    ),
  );
  return h(
    "figure.curve",
    { title: "Coverage: how well, on average, the selected columns stand in for all that matter" },
    h(
      "figcaption",
      {},
      h("b", {}, percent(scores.at(-1) ?? 0)),
      ` coverage with ${countOf(scores.length, "column")}`,
    ),
    h(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The coverage after each column" },
      [0, 1].map((share) => h("line", { x1: x(0), x2: x(scores.length), y1: y(share), y2: y(share) })),
      h("polygon", { points: `${points} ${x(scores.length)},${y(0)}` }),
      h("polyline", { points }),
      scores.length <= MAX_DOTS && dots,
    ),
  );
}
