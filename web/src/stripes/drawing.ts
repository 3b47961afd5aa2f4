// The heat map as SVG, for the screen and for a saved picture. Colours are attributes, so a file needs no styles.
import type { Change, HeatmapColumn } from "../protocol";
import { type Palette, shade } from "../ui/colours";
import { type Child, h, type Props } from "../ui/dom";
import { countOf, percent, sum } from "../ui/format";
import { fit, wrap } from "../ui/measure";
import { type Band, type Layout, MARK_ROW, NAME_ANGLE, SHARE_WIDTH } from "./layout";

export interface Scene {
  layout: Layout;
  palette: Palette;
  selected: Set<string>;
  /** The column that the selection explains, and so cannot hold. */
  target: string | null;
  /** The columns that are drawn: those near the visible ones. */
  from: number;
  to: number;
  pointed?: string | null;
  preview?: Change | null;
}

const SHADES = 50;

const drawn = ({ layout, from, to }: Scene) =>
  layout.columns.slice(from, to).map((column, index) => ({ column, x: (from + index) * layout.columnWidth }));

export function cells(scene: Scene) {
  const { layout, palette } = scene;
  const [columns, width] = [drawn(scene), layout.columnWidth];
  const left = scene.from * width;
  return layout.bands.map((band, stripe) => {
    const box = { y: band.top, height: band.height - 2 };
    const across = { ...box, x: left, width: Math.max(columns.length * width - 1, 0) };
    const square = `v${box.height}h${(width - 1).toFixed(2)}V${box.y}z`;
    if (!band.size) return h("g", {}, h("rect", { ...across, fill: "url(#hatch)" }));
    // One path for each shade, since a browser takes longer over a thousand elements than over their pixels.
    const shades = Map.groupBy(columns, ({ column }) => Math.round((column.effects[stripe] ?? 0) * SHADES));
    const row = [...shades].map(([step, alike]) => {
      const squares = alike.map(({ x }) => `M${x.toFixed(2)} ${box.y}${square}`);
      return h("path", { d: squares.join(""), fill: shade(palette, step / SHADES) });
    });
    return h("g", { "shape-rendering": "crispEdges" }, row);
  });
}

export const hatch = ({ line }: Palette) =>
  h(
    "pattern",
    { id: "hatch", width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    h("rect", { width: 1.5, height: 7, fill: line }),
  );

const LINE = 15;
const MARK_AT = "translate(-.5,10)";

type Wire<Thing> = (thing: Thing, index: number) => Props;

export function heads(scene: Scene, wireName?: Wire<HeatmapColumn>, wireMark?: Wire<HeatmapColumn>) {
  const { layout, palette, preview } = scene;
  const base = layout.headHeight - MARK_ROW;
  return drawn(scene).map(({ column, x }, index) => {
    const { name } = column;
    const isSelected = scene.selected.has(name);
    const sign = preview?.enter.includes(name) ? "+ " : preview?.leave.includes(name) ? "− " : "";
    const isStressed = Boolean(sign) || scene.pointed === name;
    const text = {
      x: 2,
      y: 4,
      fill: isStressed ? palette.focus : isSelected ? palette.selected : palette.ink,
      "font-weight": isStressed || isSelected ? 600 : 400,
    };
    const reach = Math.min(layout.columnWidth * 0.8, 26);
    return h(
      "g",
      { transform: `translate(${x + layout.columnWidth / 2},${base})` },
      h(
        "g",
        { transform: `translate(0,-4) rotate(${-NAME_ANGLE})`, ...wireName?.(column, index) },
        h("title", {}, `${name}\nDependence on the focus: ${column.strength.toFixed(2)} of 1`),
        h("rect", { y: -reach / 2, width: layout.nameWidth, height: reach, fill: "transparent" }),
        h("text", text, fit(sign + name, layout.nameWidth)),
      ),
      name === scene.target
        ? h("g", { transform: MARK_AT }, targetMark(palette))
        : h("g", { transform: MARK_AT, ...wireMark?.(column, index) }, mark(palette, isSelected)),
    );
  });
}

export const mark = ({ selected, quiet, paper }: Palette, isSelected: boolean) => [
  h("title", {}, isSelected ? "Selected" : "Not selected"),
  h("rect", { x: -7, y: -10, width: 14, height: 20, fill: "transparent" }),
  h("circle", {
    r: isSelected ? 6 : 4.5,
    fill: isSelected ? selected : paper,
    stroke: isSelected ? "none" : quiet,
    "stroke-width": 1.2,
  }),
  isSelected && h("path", { d: "m-3 0 2 2.2 4-4.4", fill: "none", stroke: paper, "stroke-width": 1.6 }),
];

export const targetMark = ({ ink }: Palette) => [
  h("title", {}, "The target: columns are selected to explain it"),
  h("path", { d: "M0-5.5 5.5 0 0 5.5-5.5 0Z", fill: ink }),
];

const asSign = (drawing: Child) => h("svg.sign", { width: 14, height: 14, viewBox: "-7 -7 14 14" }, drawing);

export const selectedSign = (palette: Palette, isSelected = true) => asSign(mark(palette, isSelected));

export const targetSign = (palette: Palette) => asSign(targetMark(palette));

export function labels({ layout, palette }: Scene, wire?: Wire<Band>) {
  const active = sum(layout.bands.map(({ size }) => size));
  const right = layout.labelWidth - 8;
  return layout.bands.map((band, index) => {
    const middle = band.top + band.height / 2 + 3;
    const name = {
      x: right - SHARE_WIDTH + 8,
      y: middle,
      fill: band.size ? palette.ink : palette.quiet,
    };
    return h(
      "g",
      { "text-anchor": "end", ...wire?.(band, index) },
      h("rect", { y: band.top, width: right + 4, height: band.height - 2, rx: 4, fill: "transparent" }),
      // A tall stripe has room for several lines.
      wrap(band.label, layout.labelWidth - SHARE_WIDTH, Math.floor((band.height - 2) / LINE)).map(
        (line, row, all) => h("text", { ...name, y: middle + LINE * (row - (all.length - 1) / 2) }, line),
      ),
      h(
        "text",
        { x: right, y: middle, fill: palette.quiet, "font-size": 11 },
        band.off ? "off" : percent(band.size / active),
      ),
    );
  });
}

export const whyEmpty = ({ off, total }: Band) =>
  off ? `${countOf(total, "row")} switched off` : "No rows left here";

export function ramp(palette: Palette, width: number) {
  const steps = 24;
  return Array.from({ length: steps }, (_, step) =>
    h("rect", {
      x: (step * width) / steps,
      width: width / steps + 0.5,
      height: 10,
      fill: shade(palette, step / (steps - 1)),
    }),
  );
}
