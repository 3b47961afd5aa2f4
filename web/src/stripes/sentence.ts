import type { PartitionBucket } from "../protocol";
import { type Child, h } from "../ui/dom";
import { percent } from "../ui/format";

const [SLIGHT_EFFECT, SLIGHT_GAP] = [0.05, 0.03];

/** Names the bucket that a stripe has most in excess, and one that it clearly lacks. */
export function whatDiffers(
  name: string,
  buckets: PartitionBucket[],
  own: number[],
  all: number[],
  effect: number,
): Child {
  const gaps = own.map((share, index) => share - (all[index] ?? 0));
  // A small stripe has a slight effect, however much it differs.
  if (effect < SLIGHT_EFFECT && Math.max(...gaps.map(Math.abs)) < SLIGHT_GAP)
    return [h("b", {}, name), " looks much the same here as in all rows."];
  const [max, min] = [gaps.indexOf(Math.max(...gaps)), gaps.indexOf(Math.min(...gaps))];
  const figures = (index: number) => [percent(own[index] ?? 0), percent(all[index] ?? 0)];
  const [more, fewer] = [figures(max), figures(min)];
  return [
    h("b", {}, buckets[max]?.text),
    ` in ${more[0]} of these rows, against ${more[1]} of all. `,
    buckets.length > 2 &&
      Math.min(...gaps) < -Math.max(...gaps) / 3 && [
        h("b", {}, buckets[min]?.text),
        ` is rarer: ${fewer[0]} against ${fewer[1]}.`,
      ],
  ];
}
