// The heat map on screen. Only the columns near the visible ones are drawn, so thousands scroll smoothly.

import type { Store } from "../store";
import { h, rewind } from "../ui/dom";
import type { Cursor } from "../uiState";
import { focusOn, isOff, select, toggle } from "./actions";
import { cells, hatch, heads, labels, type Scene, selectedSign, targetSign, whyEmpty } from "./drawing";
import { onHeatKey } from "./keys";
import type { Layout } from "./layout";
import { tooltip } from "./tooltip";

const OVERSCAN = 8;

export function heatMap(store: Store, layout: Layout, selected: Set<string>) {
  const { frame, cursor } = store.ui;
  const preview = store.ui.preview && !store.read({ ask: "suggestions" }).isStale ? store.ui.preview : null;
  const { target } = store.overview;
  const { columnWidth, labelWidth, headHeight, height, columns } = layout;
  const first = Math.floor(frame.left / columnWidth / OVERSCAN) * OVERSCAN;
  const [from, to] = [
    Math.max(first - OVERSCAN, 0),
    first + Math.ceil(frame.width / columnWidth) + 2 * OVERSCAN,
  ];
  const scene: Scene = {
    layout,
    palette: store.palette,
    selected,
    target,
    from,
    to,
    pointed: cursor?.column,
    preview,
  };
  const width = Math.floor(columns.length * columnWidth + layout.overhang);

  const flip = (stripe: number) => toggle(store, layout.focus, layout.bands[stripe]);
  const checkbox = (name: string) => ({
    role: "checkbox",
    "aria-label": `Select ${name}`,
    "aria-checked": selected.has(name),
    onclick: () => select(store, name),
  });
  const point = (next: Cursor | null) => {
    if (next?.column !== cursor?.column || next?.stripe !== cursor?.stripe) store.touch({ cursor: next });
  };
  const cursorAt = (event: MouseEvent): Cursor | null => {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    const column = columns[Math.floor((event.clientX - box.left) / columnWidth)];
    const stripe = layout.bands.findLastIndex(({ top }) => top <= event.clientY - box.top);
    return column && stripe >= 0 ? { column: column.name, stripe } : null;
  };

  // `patch` skips a view that it has seen, so pointing and scrolling redraw little.
  const drawn = [layout, store.palette, from, to];
  const squares = store.kept.get("cells", drawn, () => h("g", {}, cells(scene)));
  const names = store.kept.get("heads", [...drawn, scene.pointed, preview, target, ...selected], () =>
    heads(
      scene,
      ({ name }) => ({
        role: "button",
        "aria-label": `Focus on ${name}`,
        onclick: () => focusOn(store, name),
      }),
      ({ name }) => checkbox(name),
    ),
  );
  const stripes = labels(scene, (band, stripe) => ({
    role: "switch",
    class: cursor?.stripe === stripe && "pointed",
    "aria-label": band.text,
    "aria-checked": !isOff(store, band),
    onclick: () => flip(stripe),
    onpointermove: () => point({ column: null, stripe }),
  }));
  const grid = {
    width,
    height,
    onpointermove: (event: MouseEvent) => point(cursorAt(event)),
    onpointerleave: () => point(null),
    onclick: (event: MouseEvent) => {
      const clicked = cursorAt(event);
      if (clicked) flip(clicked.stripe);
    },
  };
  const scroller = {
    tabindex: 0,
    role: "group",
    "aria-label": "Heat map. Arrow keys move, and Space switches a stripe off or on.",
    style: `grid-template-columns:${labelWidth}px ${width}px;grid-template-rows:${headHeight}px ${height}px`,
    onscroll: (event: Event) => measure(store, event.target as HTMLElement),
    onkeydown: (event: KeyboardEvent) => onHeatKey(store, layout, event),
    // With nothing to scroll downwards, the wheel moves through the columns. A notebook needs it for itself.
    onwheel: (event: WheelEvent) => {
      const element = event.currentTarget as HTMLElement;
      if (store.isPage && !event.ctrlKey && element.scrollHeight <= element.clientHeight)
        element.scrollLeft += event.deltaY;
    },
    onblur: () => point(null),
    after(element: HTMLElement) {
      rewind(element, JSON.stringify([layout.focus, store.preferences.order, store.preferences.search]));
      measure(store, element);
    },
  };
  return [
    h(
      ".heat-scroll",
      scroller,
      h(
        ".corner",
        {},
        layout.focus !== null &&
          (layout.focus === target
            ? targetSign(store.palette)
            : h("button", checkbox(layout.focus), selectedSign(store.palette, selected.has(layout.focus)))),
        h("b.clip", { title: layout.focus ?? "" }, layout.focus),
        h("span.quiet", {}, "rows"),
      ),
      h("svg.heads", { width, height: headHeight }, names),
      h("svg.labels", { width: labelWidth, height, onpointerleave: () => point(null) }, stripes),
      h("svg.cells", grid, hatch(store.palette), squares, overlay(store, layout)),
    ),
    cursor && tooltip(store, layout, cursor),
  ];
}

/** The outline of the cell under the cursor, and a word on each empty stripe. */
function overlay({ ui: { cursor, frame } }: Store, layout: Layout) {
  const { columnWidth, columns, bands } = layout;
  const band = bands[cursor?.stripe ?? -1];
  const index = columns.findIndex(({ name }) => name === cursor?.column);
  const middle = frame.left + Math.min(frame.width - layout.labelWidth, columns.length * columnWidth) / 2;
  const outline = (own: typeof band & {}, x: number, width: number) => ({
    x,
    width,
    y: own.top,
    height: own.height - 2,
  });
  return h(
    "g.overlay",
    {},
    band && h("rect.stripe-outline", outline(band, 0.5, columns.length * columnWidth - 1.5)),
    band &&
      band.size > 0 &&
      index >= 0 &&
      h("rect.cell-outline", outline(band, index * columnWidth, columnWidth - 1)),
    bands.map(
      (own) => !own.size && h("text.why", { x: middle, y: own.top + own.height / 2 + 3 }, whyEmpty(own)),
    ),
  );
}

/** In the next frame, when the browser has to lay the page out anyway. */
function measure(store: Store, element: HTMLElement): void {
  requestAnimationFrame(() => {
    const { clientWidth: width, clientHeight: height, scrollLeft: left, scrollTop: top } = element;
    const frame = { width, height, left, top };
    if (element.isConnected && JSON.stringify(frame) !== JSON.stringify(store.ui.frame))
      store.touch({ frame });
  });
}
