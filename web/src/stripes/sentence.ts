import type { PartitionBucket } from "../protocol";
import { type Child, h } from "../ui/dom";
import { percent } from "../ui/format";

const SLIGHT = 0.05;

/** Names the bucket that a stripe has most in excess, and one that it clearly lacks. */
export function whatDiffers(
  name: string,
  buckets: PartitionBucket[],
  own: number[],
  all: number[],
  effect: number,
): Child {
  if (effect < SLIGHT) return [h("b", {}, name), " looks much the same here as in all rows."];
  const gaps = own.map((share, place) => share - (all[place] ?? 0));
  const [most, least] = [gaps.indexOf(Math.max(...gaps)), gaps.indexOf(Math.min(...gaps))];
  const figures = (place: number) => [percent(own[place] ?? 0), percent(all[place] ?? 0)];
  const [more, fewer] = [figures(most), figures(least)];
  return [
    h("b", {}, buckets[most]?.text),
    ` in ${more[0]} of these rows, against ${more[1]} of all. `,
    buckets.length > 2 &&
      Math.min(...gaps) < -Math.max(...gaps) / 3 && [
        h("b", {}, buckets[least]?.text),
        ` is rarer: ${fewer[0]} against ${fewer[1]}.`,
      ],
  ];
}
