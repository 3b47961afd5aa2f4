import type { Store } from "../store";
import { clamp } from "../ui/format";
import { focusOn, select, toggle } from "./actions";
import type { Layout } from "./layout";

const MOVES: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  PageUp: [-20, 0],
  PageDown: [20, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};

export function onHeatKey(store: Store, layout: Layout, event: KeyboardEvent): void {
  if (event.target !== event.currentTarget || event.ctrlKey || event.metaKey || event.altKey) return;
  const { cursor } = store.ui;
  const column = cursor?.column;
  const move = MOVES[event.key];
  if (move) moveCursor(store, layout, cursor ? move : [0, 0], event.currentTarget as HTMLElement);
  else if (cursor && (event.key === " " || event.key === "Enter")) {
    toggle(store, layout.focus, layout.bands[cursor.stripe]);
  } else if (column && event.key === "f") focusOn(store, column);
  else if (column && event.key === "s") select(store, column);
  else return;
  event.preventDefault();
}

function moveCursor(
  store: Store,
  layout: Layout,
  [right, down]: [number, number],
  scroller: HTMLElement,
): void {
  const { columns, bands, columnWidth } = layout;
  const { cursor } = store.ui;
  const index = clamp(
    columns.findIndex(({ name }) => name === cursor?.column) + right,
    0,
    columns.length - 1,
  );
  const stripe = clamp((cursor?.stripe ?? 0) + down, 0, bands.length - 1);
  const [x, { top = 0, height = 0 } = {}] = [index * columnWidth, bands[stripe]];
  const room = scroller.clientWidth - layout.labelWidth - layout.overhang;
  scroller.scrollLeft = clamp(scroller.scrollLeft, x + columnWidth - room, x);
  scroller.scrollTop = clamp(
    scroller.scrollTop,
    top + height + layout.headHeight - scroller.clientHeight,
    top,
  );
  store.touch({ cursor: { column: columns[index]?.name ?? null, stripe } });
}
