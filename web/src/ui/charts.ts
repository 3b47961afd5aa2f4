// Small charts of a question's figure. Python gives every position as a share of its axis.
import type { CurvesView, LineView, Mark, StripBand } from "../protocol";
import { h } from "./dom";
import { count } from "./format";

const at = (share: number) => `${100 * share}%`;

/** A dot on its interval, beside a line at the usual figure. */
export const intervalChart = (mark: Mark | null) =>
  h(
    ".interval",
    { class: mark && mark.value < mark.usual && "low", "aria-hidden": true },
    mark && [
      h("span.usual", { style: `left:${at(mark.usual)}` }),
      h("span.reach", { style: `left:${at(mark.low)};right:${at(1 - mark.high)}` }),
      h("span.dot", { style: `left:${at(mark.value)}` }),
    ],
  );

/** A band for each bucket, as wide as its share. It rises where the target is high, and drops where it is low. */
export const directionStrip = (bands: StripBand[], extremes: string[]) =>
  h(
    ".strip",
    { role: "img", "aria-label": extremes.join("; ") },
    bands.map(({ text, share, strength }) =>
      h(
        "span",
        { title: text, style: `flex-grow:${share}` },
        h(strength < 0 ? "span.below" : "span.above", { style: `height:${at(Math.abs(strength) / 2)}` }),
      ),
    ),
  );

export const directionKey = () =>
  h(".key", {}, h("span.swatch.above"), "Higher", h("span.swatch.below"), "Lower");

export function curveChart({ across, up, across_ends, up_ends, usual }: CurvesView, own: number[][]) {
  const line = (kind: string, points: number[][]) =>
    h(`polyline.${kind}`, { points: points.map(([x = 0, y = 0]) => `${x},${1 - y}`).join(" ") });
  const label = `${up} by ${across}`;
  return h(
    "figure.curves",
    {},
    h("figcaption.quiet.clip", { title: label }, up),
    h(
      ".up.quiet",
      {},
      up_ends.toReversed().map((end) => h("span", {}, end)),
    ),
    h(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": label },
      line("usual", usual),
      line("mine", own),
    ),
    h(
      ".across.quiet",
      {},
      [across_ends[0], across, across_ends[1]].map((text) => h("span.clip", {}, text)),
    ),
  );
}

/** Subgroups or segments, one to a line. Without a `noun` there is no single figure, but words. */
export function lineTable(label: string, noun: string, lines: LineView[]) {
  const row = ({ number, text, size, share, value, interval, mark }: LineView) =>
    h(
      "tr",
      {},
      h("td.quiet.number", {}, String(number ?? "")),
      h("th", { scope: "row" }, text),
      h("td.number", {}, count(size)),
      h("td.number.quiet.wide", {}, share),
      noun ? h("td.number", {}, h("b", {}, value)) : h("td", {}, value),
      noun && [h("td.number.quiet.wide", {}, interval), h("td.drawn", {}, intervalChart(mark))],
    );
  return h(
    "table.lines.recounted",
    { "aria-label": label },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("th.number", {}, "#"),
        h("th", {}, "rule"),
        h("th.number", {}, "rows"),
        h("th.number.wide", {}, "share"),
        h(noun ? "th.number" : "th", {}, noun || "what differs"),
        noun && [h("th.number.wide", {}, "95% interval"), h("th.drawn", {}, "against all rows")],
      ),
    ),
    h("tbody", {}, lines.map(row)),
  );
}
