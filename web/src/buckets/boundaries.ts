// The boundary below a bucket of a numeric or date column. Dragging moves it from one fine bin to the next.

import type { PartitionView } from "../protocol";
import type { Store } from "../store";
import { entry, onEntered } from "../ui/controls";
import { h } from "../ui/dom";
import { drag } from "../ui/drag";
import { clamp, sum } from "../ui/format";
import type { Drag } from "../uiState";

const partsAround = ({ buckets }: PartitionView, bucket: number) =>
  [buckets[bucket - 1]?.parts ?? [], buckets[bucket]?.parts ?? []] as const;

/** Each bar's rows and width, as they would be if the dragged boundary were dropped now. */
export function whileDragged(partition: PartitionView, dragged: Drag | null) {
  const sizes = partition.buckets.map(({ size }) => size);
  const widths = sizes.map(() => 1);
  if (dragged?.what === "boundary") {
    const [below, above] = partsAround(partition, dragged.bucket);
    const rows = [...below, ...above].map(({ size }) => size);
    const at = below.length + (dragged.to ?? 0);
    sizes.splice(dragged.bucket - 1, 2, sum(rows.slice(0, at)), sum(rows.slice(at)));
    widths.splice(dragged.bucket - 1, 2, 1 + dragged.right, 1 - dragged.right);
  }
  return { sizes, widths };
}

export function boundary(store: Store, partition: PartitionView, bucket: number) {
  const column = partition.name;
  const [below, above] = partsAround(partition, bucket);
  const labels = [...below, ...above].map(({ label }) => label);
  const key = `boundary ${bucket} ${column}`;
  // Moves that are still on their way count, so that quick keys add up.
  const now = () => store.drafts.expected(key, above[0]?.label ?? "");
  const start = labels.includes(now()) ? labels.indexOf(now()) : below.length;
  const within = (steps: number) => clamp(steps, 1 - start, labels.length - 1 - start);
  const valueAt = (steps: number) => labels[start + within(steps)] ?? "";
  const moveTo = (value: string) =>
    store.edit(key, value, { ask: "boundary", column, at: now(), value }, { ask: "partition", column });
  const dragged = store.ui.drag;
  const isDragged = dragged?.column === column && dragged.what === "boundary" && dragged.bucket === bucket;
  const value = isDragged ? valueAt(dragged.to ?? 0) : store.drafts.shown(key, now());
  if (!store.canEdit) return h(".boundary", {}, h("span.clip", { title: value }, value));

  const onpointerdown = (press: PointerEvent) => {
    const width = (press.currentTarget as Element).closest(".bucket")?.clientWidth ?? 1;
    drag(press, {
      move(pixels, down) {
        const right = clamp(pixels / width, -0.9, 0.9);
        const to = within(Math.round((right / 0.9) * (right < 0 ? below : above).length));
        store.touch({ drag: { column, what: "boundary", bucket, right, down, to } });
      },
      end(isDropped) {
        const steps = store.ui.drag?.to;
        if (isDropped && steps) moveTo(valueAt(steps));
        store.touch({ drag: null });
      },
    });
  };
  const onkeydown = (event: KeyboardEvent) => {
    const steps = within({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0);
    if (!steps) return;
    event.preventDefault();
    moveTo(valueAt(steps));
  };
  return h(
    ".boundary",
    { class: isDragged && "dragged" },
    h("button.handle", {
      "aria-label": `Move boundary ${bucket}`,
      title: "Drag to move the boundary",
      onpointerdown,
      onkeydown,
    }),
    entry(`Boundary ${bucket}`, value, (text) => store.drafts.type(key, text), {
      ...onEntered(() => store.drafts.enter(key, moveTo)),
      title: `${value} is the first value of the bucket to the right`,
    }),
  );
}
