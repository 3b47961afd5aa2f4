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
    const props = {
      key: `${code}`,
      "data-twin": `${label} of ${partition.name}`,
      title: `${label}\n${countOf(size, "row")}`,
    };
    return h(
      "button.value",
      { ...props, ...(store.canEdit && movable(store, partition, bucket, label)) },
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

/** Lets a value, or without `value` the whole bucket, be moved by the pointer or by Shift and an arrow key. */
export function movable(store: Store, partition: PartitionView, bucket: number, value?: string): Props {
  const column = partition.name;
  const what = value === undefined ? "bucket" : "value";
  const key = partition.buckets[bucket]?.key ?? "";
  const moveTo = (to: string | null) => {
    if (value !== undefined) store.send({ ask: "regroup", column, value, to });
    else if (to !== null) store.send({ ask: "reorder", column, bucket: key, to });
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
          drag: { column, what, bucket, value, right, down, to: home ? Number(home.dataset.bucket) : null },
        });
      },
      end(isDropped) {
        const to = store.ui.drag?.to ?? bucket;
        if (isDropped && to !== bucket) moveTo(to === NEW ? null : (partition.buckets[to]?.key ?? null));
        setTimeout(() => store.touch({ drag: null, chosen: null })); // After the click that ends a drag.
      },
    });
  };
  const onkeydown = (event: KeyboardEvent) => {
    const step = event.shiftKey && { ArrowLeft: "left", ArrowRight: "right" }[event.key];
    if (step) moveTo(step);
  };
  const dragged = store.ui.drag;
  if (
    !(
      dragged?.column === column &&
      dragged.what === what &&
      dragged.bucket === bucket &&
      dragged.value === value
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
