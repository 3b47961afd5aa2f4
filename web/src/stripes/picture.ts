// The whole heat map as a file.
import type { HeatmapColumn, SelectionView, StripesView } from "../protocol";
import type { Store } from "../store";
import { h, patch, type View } from "../ui/dom";
import { download } from "../ui/download";
import { count } from "../ui/format";
import { FONT, fit } from "../ui/measure";
import { cells, hatch, heads, labels, mark, ramp, type Scene, targetMark } from "./drawing";
import { arrange, layOut } from "./layout";

const [WIDTH, HEIGHT, MARGIN, TITLE] = [1100, 620, 20, 64];
const MAX_PIXELS_ACROSS = 16_000;

export async function savePicture(store: Store, format: "png" | "svg"): Promise<void> {
  const asked = Promise.all([store.link.ask({ ask: "stripes" }), store.link.ask({ ask: "selection" })]);
  const [stripes, selection] = await store.during(asked);
  if (!stripes.answer) return store.say(stripes.error ?? "The heat map changed meanwhile. Try again.", true);
  const selected =
    (selection.answer as SelectionView | undefined)?.selected.map(({ column }) => column) ?? [];
  const view = stripes.answer as StripesView;
  const picture = wholePicture(store, view, arrange(store, view, selected), selected);
  const { width, height } = picture.props as { width: number; height: number };
  const text = asText(picture);
  if (format === "svg") return download(new File([text], "stripes.svg"));
  if (width > MAX_PIXELS_ACROSS) {
    return store.say("That is too wide for a PNG. Export the drawing, or search for fewer columns.", true);
  }
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const scale = Math.min(2, MAX_PIXELS_ACROSS / width);
  const canvas = new OffscreenCanvas(width * scale, height * scale);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  download(new File([await canvas.convertToBlob()], "stripes.png"));
}

export function wholePicture(
  store: Store,
  stripes: StripesView,
  columns: HeatmapColumn[],
  selected: string[],
) {
  const { palette, overview } = store;
  const layout = layOut(stripes, columns, WIDTH, HEIGHT);
  const scene: Scene = {
    layout,
    palette,
    selected: new Set(selected),
    target: overview.target,
    from: 0,
    to: layout.columns.length,
  };
  const across = layout.labelWidth + layout.columns.length * layout.columnWidth + layout.overhang;
  const [width, height] = [
    Math.ceil(Math.max(across, 820)) + 2 * MARGIN,
    TITLE + layout.headHeight + layout.height + MARGIN,
  ];
  const at = (x: number, y: number) => ({ transform: `translate(${x},${y})` });
  const shown = stripes.focus === null ? ` · the rule: ${stripes.stripes[0]?.text}` : "";
  const rules = overview.filters.map(({ keep, text }) => ` · ${keep ? "only" : "without"} ${text}`).join("");
  return h(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      "font-family": FONT,
      "font-size": 12,
      fill: palette.quiet,
    },
    hatch(palette),
    h("rect", { width, height, fill: palette.paper }),
    h(
      "text",
      { x: MARGIN, y: 30, fill: palette.ink, "font-size": 15, "font-weight": 600 },
      fit(`${overview.name} by ${stripes.focus ?? "a rule"}`, 300),
    ),
    h(
      "text",
      { x: MARGIN, y: 50 },
      fit(`${count(overview.active)} rows${shown}${rules}`, width - 2 * MARGIN),
    ),
    h(
      "g",
      at(width - (overview.target === null ? 290 : 360), 20),
      h("text", { x: -6, y: 9, "text-anchor": "end" }, "As in other rows"),
      ramp(palette, 90),
      h("text", { x: 96, y: 9 }, "Very different"),
      h("g", at(200, 5), mark(palette, true)),
      h("text", { x: 212, y: 9 }, "Selected"),
      overview.target !== null && [
        h("g", at(282, 5), targetMark(palette)),
        h("text", { x: 294, y: 9 }, "Target"),
      ],
    ),
    h("g", at(MARGIN + layout.labelWidth, TITLE), heads(scene)),
    h("g", at(MARGIN, TITLE + layout.headHeight), labels(scene)),
    h("g", at(MARGIN + layout.labelWidth, TITLE + layout.headHeight), cells(scene)),
  );
}

function asText(picture: View): string {
  const holder = document.createElement("div");
  patch(holder, [picture]);
  // XML cannot hold control characters, which a column's name may.
  return new XMLSerializer().serializeToString(holder.firstChild as Node).replace(/(?!\n)\p{Cc}/gu, "�");
}
