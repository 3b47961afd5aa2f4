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
