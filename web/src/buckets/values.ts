// The values under the bars of a nominal or ordinal column, and the dragging of both.

import type { PartitionView } from "../protocol";
import type { Store } from "../store";
import { h, type Props } from "../ui/dom";
import { drag } from "../ui/drag";
import { countOf } from "../ui/format";
import type { Drag } from "../uiState";

const NEW = -1;

export function values(store: Store, partition: PartitionView, bucket: number) {
  const own = partition.buckets[bucket];
  if (!own?.parts.length) return h("span.value.quiet", { title: own?.text }, own?.label);
  return own.parts.map(({ code, label, size }) => {
    const props = { key: `${code}`, title: `${label}\n${countOf(size, "row")}` };
    return h(
      "button.value",
      { ...props, ...(store.canEdit && movable(store, partition, bucket, code)) },
      label,
    );
  });
}

export const newBucket = (dragged: Drag | null) =>
  h(
    ".new-bucket",
    { "data-bucket": NEW, class: dragged?.to === NEW && "target" },
    "Drop a value here for a new bucket",
  );

/** Lets a value, or without `code` the whole bucket, be moved by the pointer or by Shift and an arrow key. */
export function movable(store: Store, partition: PartitionView, bucket: number, code?: number): Props {
  const column = partition.name;
  const what = code === undefined ? "bucket" : "value";
  const groups = partition.buckets.filter(({ missing }) => !missing).length;
  const moveTo = (to: number) => {
    if (code !== undefined)
      return store.send({ ask: "regroup", column, code, to: to === NEW || to === groups ? null : to });
    return to !== NEW && to !== groups && store.send({ ask: "reorder", column, bucket, to });
  };

  const onpointerdown = (press: PointerEvent) => {
    const element = press.currentTarget as HTMLElement;
    const homes = [...(element.closest(".histogram")?.querySelectorAll<HTMLElement>("[data-bucket]") ?? [])];
    const start = element.getBoundingClientRect();
    const frame = element.closest(".app")?.getBoundingClientRect() ?? start;
    drag(press, {
      move(right, down, { clientX, clientY }) {
        const home = homes.findLast((candidate) =>
          holds(candidate.getBoundingClientRect(), clientX, clientY),
        );
        // A value floats free of its list, which would cut it off.
        if (what === "value") [right, down] = [right + start.left - frame.left, down + start.top - frame.top];
        store.touch({
          drag: { column, what, bucket, code, right, down, to: home ? Number(home.dataset.bucket) : null },
        });
      },
      async end(isDropped) {
        const to = store.ui.drag?.to ?? bucket;
        if (isDropped && to !== bucket) await moveTo(to);
        setTimeout(() => store.touch({ drag: null, chosen: null })); // After the click that ends a drag.
      },
    });
  };
  const onkeydown = (event: KeyboardEvent) => {
    const step = event.shiftKey && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) moveTo(bucket + step);
  };
  const dragged = store.ui.drag;
  if (
    !(
      dragged?.column === column &&
      dragged.what === what &&
      dragged.bucket === bucket &&
      dragged.code === code
    )
  ) {
    return { onpointerdown, onkeydown };
  }
  const style =
    what === "value" ? `left:${dragged.right}px;top:${dragged.down}px` : `translate:${dragged.right}px`;
  return { onpointerdown, onkeydown, class: "dragged", style };
}

const holds = (box: DOMRect, x: number, y: number) =>
  box.left <= x && x < box.right && box.top <= y && y < box.bottom;
