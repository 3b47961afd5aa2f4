// A bar for each bucket. Its width ignores its range, so that no outlier can squeeze the others out of reach.
import type { PartitionView } from "../protocol";
import type { Store } from "../store";
import { h } from "../ui/dom";
import { count, countOf, percent, sum } from "../ui/format";
import { boundary, whileDragged } from "./boundaries";
import { movable, newBucket, values } from "./values";

export const hasBoundaries = ({ kind }: PartitionView) => kind === "numeric" || kind === "date";

export function histogram(store: Store, partition: PartitionView) {
  const { name: column, buckets } = partition;
  const { chosen } = store.ui;
  const drag = store.ui.drag?.column === column ? store.ui.drag : null;
  const isCut = hasBoundaries(partition);
  const { sizes, widths } = whileDragged(partition, drag);
  const [max, active] = [Math.max(...sizes, 1), sum(sizes) || 1];

  const bars = buckets.map((own, bucket) => {
    const size = sizes[bucket] ?? 0;
    const isChosen = chosen?.bucket === own.key;
    const isMovable = store.canEdit && !isCut && !own.missing;
    const partly = !own.off && own.deleted ? `, and ${count(own.deleted)} switched off` : "";
    const bar = {
      title: `${own.text}\n${own.off ? "Switched off" : countOf(size, "row")}${partly}`,
      "aria-label": own.text,
      "data-twin": own.key,
      "aria-pressed": isChosen,
      onclick: () =>
        store.canEdit && !store.ui.drag && store.touch({ chosen: isChosen ? null : { bucket: own.key } }),
      ...(isMovable && movable(store, partition, bucket)),
    };
    const classes = [
      own.off && "off",
      own.missing && "missing",
      drag && drag.what !== "boundary" && drag.to === bucket && "target",
    ];
    return h(
      ".bucket",
      {
        class: classes.filter(Boolean).join(" "),
        style: `flex-grow:${widths[bucket]}`,
        "data-bucket": own.missing ? undefined : bucket,
      },
      h(
        "button.bar",
        bar,
        h("span.figure", {}, own.off ? "off" : percent(size / active)),
        partly && h("span.part-off.hatched", {}, h("span", {}, "part off")),
        h("span.fill", {
          style: `height:calc((100% - ${partly ? 36 : 18}px) * ${own.off ? Math.min(own.total / max, 1) : size / max})`,
        }),
      ),
      h(
        ".under",
        {},
        own.missing ? h("span.quiet", {}, "missing") : !isCut && values(store, partition, bucket),
      ),
      isCut && bucket > 0 && !own.missing && boundary(store, partition, bucket),
    );
  });
  return h(
    ".histogram",
    { class: isCut ? `cut ${partition.kind}` : "grouped" },
    bars,
    !isCut && store.canEdit && newBucket(drag),
  );
}
