// One column: its name, its type, what can be done to it, and its histogram.
import type { PartitionView } from "../protocol";
import type { Store } from "../store";
import { button, choice } from "../ui/controls";
import { h } from "../ui/dom";
import { columnPicker } from "../ui/popover";
import { hasBoundaries, histogram } from "./histogram";

type Kind = PartitionView["kind"];

const KINDS: Partial<Record<Kind, string>> = { nominal: "nominal: no order", ordinal: "ordinal: in order" };

export function bucketCard(store: Store, column: string) {
  const { value: partition, error } = store.read({ ask: "partition", column });
  const { chosen } = store.ui;
  const bucket = chosen?.column === column && partition?.buckets[chosen.bucket] ? chosen.bucket : null;
  const tools =
    partition &&
    store.canEdit &&
    (bucket === null ? columnTools(store, partition) : bucketTools(store, partition, bucket));
  return h(
    "section.card.partition",
    { "aria-label": `Buckets of ${column}` },
    h(
      ".card-head",
      {},
      h("h2.clip", { title: column }, column),
      column === store.overview.focus && h("span.badge", {}, "focus"),
      partition?.edited && h("span.badge", {}, "edited"),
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
    choice(`Type of ${column}`, kind, types, (chosen) => store.send({ ask: "retype", column, kind: chosen })),
    button("Reset", () => store.send({ ask: "reset", column }), { disabled: !edited }),
    button(
      "Show stripes",
      async () => (await store.send({ ask: "focus", column })) && store.prefer({ tab: "stripes" }),
    ),
  ];
}

function bucketTools(store: Store, partition: PartitionView, bucket: number) {
  const { name: column, buckets } = partition;
  const own = buckets[bucket];
  const act = (label: string, command: Parameters<Store["send"]>[0], isPossible: unknown) =>
    button(label, async () => (await store.send(command)) && store.touch({ chosen: null }), {
      disabled: !isPossible,
    });
  const merge = (label: string, to: number) =>
    act(label, { ask: "merge", column, bucket, to }, !own?.missing && buckets[to] && !buckets[to].missing);
  return [
    h("span.clip.quiet", { title: own?.text }, hasBoundaries(partition) ? own?.text : own?.label),
    act("Split", { ask: "split", column, bucket }, (own?.parts.length ?? 0) > 1),
    merge("Merge left", bucket - 1),
    merge("Merge right", bucket + 1),
    act(own?.off ? "Restore" : "Delete", { ask: "toggle", column, bucket }, true),
    button("Done", () => store.touch({ chosen: null }), { class: "plain" }),
  ];
}
