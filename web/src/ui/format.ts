export const count = (number: number) => Math.round(number).toLocaleString("en-US");

export const countOf = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Never rounds a few rows to none, or nearly all to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  const isFine = (share > 0 && share < 0.095) || (share < 1 && share > 0.99);
  return `${(100 * share).toFixed(isFine ? 1 : 0)}%`;
}

export const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

export function shares(numbers: number[]): number[] {
  const total = sum(numbers) || 1;
  return numbers.map((number) => number / total);
}

export const clamp = (number: number, low: number, high: number) => Math.min(Math.max(number, low), high);

export const matches = (name: string, search: string) =>
  name.toLowerCase().includes(search.trim().toLowerCase());
