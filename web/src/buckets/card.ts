// One column: its name, its type, what can be done to it, and its histogram.
import type { Command } from "../connectors/connector";
import type { PartitionBucket, PartitionView } from "../protocol";
import { stopped } from "../shell/status";
import type { Store } from "../store";
import { focusOn } from "../stripes/actions";
import { button, choice } from "../ui/controls";
import { h } from "../ui/dom";
import { columnPicker } from "../ui/popover";
import { hasBoundaries, histogram } from "./histogram";

type Kind = PartitionView["kind"];

const KINDS: Partial<Record<Kind, string>> = { nominal: "nominal: no order", ordinal: "ordinal: in order" };

export function bucketCard(store: Store, column: string) {
  const reading = store.read({ ask: "partition", column });
  const { value: partition, error, isStale } = reading;
  const { chosen } = store.ui;
  const bucket = partition?.buckets.findIndex(({ key }) => key === chosen?.bucket) ?? -1;
  const tools =
    partition &&
    store.canEdit &&
    (bucket < 0 ? columnTools(store, partition) : bucketTools(store, partition, bucket));
  return h(
    "section.card.partition",
    { "aria-label": `Buckets of ${column}`, "aria-busy": isStale },
    h(
      ".card-head",
      {},
      h("h2.clip", { title: column }, column),
      column === store.overview.focus && h("span.badge", {}, "focus"),
      partition?.edited && h("span.badge", {}, "edited"),
      stopped(store, reading),
      h(".tools", {}, tools || h("span.quiet", {}, partition?.kind)),
    ),
    partition ? histogram(store, partition) : h("p.quiet", {}, error ?? "Counting…"),
  );
}

function columnTools(store: Store, { name: column, kind, kinds, edited }: PartitionView) {
  const types = kinds.map((option): [Kind, string] => [option, KINDS[option] ?? option]);
  const flexi = columnPicker(store, {
    id: `flexi ${column}`,
    label: "Cut for a target",
    choose: (target) => store.send({ ask: "flexi", column, target }),
    offers: (name) => name !== column,
    props: { title: "FLEXI's cuts: the boundaries that best show a target of your choice" },
  });
  return [
    kind !== "nominal" && kind !== "boolean" && flexi,
    choice(`Type of ${column}`, store.drafts.shown(`kind ${column}`, kind), types, (chosen) =>
      store.edit(
        `kind ${column}`,
        chosen,
        { ask: "retype", column, kind: chosen },
        { ask: "partition", column },
      ),
    ),
    button("Reset", () => store.send({ ask: "reset", column }), { disabled: !edited }),
    button("Show stripes", () => focusOn(store, column).then(() => store.prefer({ tab: "stripes" }))),
  ];
}

function bucketTools(store: Store, partition: PartitionView, bucket: number) {
  const { name: column, buckets } = partition;
  const { key, text, label, parts, missing, off, deleted } = buckets[bucket] as PartitionBucket;
  const act = (name: string, command: Command, isPossible: unknown = true) => {
    const run = () => {
      store.touch({ chosen: null });
      store.send(command);
    };
    return button(name, run, { disabled: !isPossible });
  };
  const merge = (name: string, other?: PartitionBucket) =>
    act(
      name,
      { ask: "merge", column, bucket: key, to: other?.key ?? "" },
      !missing && other && !other.missing,
    );
  return [
    h("span.clip.quiet", { title: text }, hasBoundaries(partition) ? text : label),
    act("Split", { ask: "split", column, bucket: key }, parts.length > 1),
    merge("Merge left", buckets[bucket - 1]),
    merge("Merge right", buckets[bucket + 1]),
    (off || deleted > 0) && act("Restore", { ask: "toggle", column, bucket: key, off: false }),
    !off && act("Delete", { ask: "toggle", column, bucket: key, off: true }),
    button("Done", () => store.touch({ chosen: null }), { class: "plain" }),
  ];
}
