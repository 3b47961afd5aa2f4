// One ramp for each theme. Lightness alone carries the value, so it reads with any colour vision.

export interface Palette {
  ramp: number[][];
  paper: string;
  ink: string;
  quiet: string;
  line: string;
  focus: string;
  selected: string;
}

export const LIGHT: Palette = {
  ramp: [
    [241, 245, 250],
    [176, 211, 233],
    [84, 158, 205],
    [29, 96, 168],
    [14, 37, 92],
  ],
  paper: "#ffffff",
  ink: "#1b2330",
  quiet: "#5d6879",
  line: "#d8dee7",
  focus: "#1d66ab",
  selected: "#b85c00",
};

export const DARK: Palette = {
  ramp: [
    [30, 37, 51],
    [33, 76, 121],
    [44, 129, 184],
    [117, 194, 226],
    [232, 247, 252],
  ],
  paper: "#141922",
  ink: "#e4e9f1",
  quiet: "#98a4b6",
  line: "#323c4d",
  focus: "#6fb7f0",
  selected: "#f5a742",
};

/** `effect` runs from 0 to 1. */
export function shade({ ramp }: Palette, effect: number): string {
  const at = Math.min(Math.max(effect, 0), 0.9999) * (ramp.length - 1);
  const [low = [], high = []] = ramp.slice(Math.floor(at));
  return `rgb(${low.map((start, channel) => Math.round(start + ((high[channel] ?? 0) - start) * (at % 1)))})`;
}

export const variables = ({ ramp, ...colours }: Palette) =>
  Object.entries(colours)
    .map(([name, colour]) => `--${name}:${colour}`)
    .join(";");
