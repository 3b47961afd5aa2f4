/** Values that are costly to make, each kept for as long as its inputs are the very same. */
export class Kept {
  private entries = new Map<string, { inputs: unknown[]; value: unknown }>();
  private held = new Map<string, unknown>();

  /** The value; or, while it `isPassing`, the one before it. */
  hold<Value>(name: string, value: Value, isPassing: boolean): Value {
    if (!isPassing || !this.held.has(name)) this.held.set(name, value);
    return this.held.get(name) as Value;
  }

  get<Value>(name: string, inputs: unknown[], make: () => Value): Value {
    const old = this.entries.get(name);
    if (old?.inputs.length === inputs.length && inputs.every((input, index) => input === old.inputs[index])) {
      return old.value as Value;
    }
    const value = make();
    this.entries.set(name, { inputs, value });
    return value;
  }
}
