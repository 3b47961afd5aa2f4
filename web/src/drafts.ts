/** What the user has entered and the answers do not show yet: first while typed, then while on its way. */
export class Drafts {
  private typed = new Map<string, unknown>();
  private sent = new Map<string, { value: unknown }>();

  constructor(private redraw: () => void) {}

  /** What a control shows. */
  shown<Value>(key: string, actual: Value): Value {
    return this.typed.has(key) ? (this.typed.get(key) as Value) : this.expected(key, actual);
  }

  /** What the value will be once all that was sent has arrived. */
  expected<Value>(key: string, actual: Value): Value {
    return (this.sent.get(key) ?? { value: actual }).value as Value;
  }

  type(key: string, value: unknown): void {
    this.typed.set(key, value);
    this.redraw();
  }

  /** Hands over what was typed, if anything was. */
  enter<Value>(key: string, send: (value: Value) => unknown): void {
    const value = this.typed.get(key);
    if (this.typed.delete(key)) send(value as Value);
    this.redraw();
  }

  discardTyped(): void {
    this.typed.clear();
  }

  /** Shows the value until the work ends, unless a later one has taken its place. */
  async during(key: string, value: unknown, work: () => Promise<unknown>): Promise<void> {
    const own = { value };
    this.sent.set(key, own);
    await work();
    if (this.sent.get(key) === own) this.sent.delete(key);
    this.redraw();
  }
}
