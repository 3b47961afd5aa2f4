// SVG text does not wrap or shorten itself.

export const FONT = 'Inter, system-ui, "Segoe UI", sans-serif';

const context = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
context.font = `600 12px ${FONT}`;

export const textWidth = (text: string) => context.measureText(text).width;

/** Shortened in the middle, since names often differ only at their ends. */
export function fit(text: string, width: number): string {
  if (textWidth(text) <= width) return text;
  const letters = [...text];
  for (let kept = Math.min(letters.length - 1, Math.floor(width / 4)); kept > 2; kept--) {
    const tail = Math.floor(kept * 0.4);
    const short = `${letters.slice(0, kept - tail).join("")}…${letters.slice(letters.length - tail).join("")}`;
    if (textWidth(short) <= width) return short;
  }
  return "…";
}

/** Broken at spaces into at most so many lines, the last of which takes all that is left. */
export function wrap(text: string, width: number, maxLines: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && (lines.length >= maxLines || textWidth(longer) <= width))
      lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines.map((line) => fit(line, width));
}
