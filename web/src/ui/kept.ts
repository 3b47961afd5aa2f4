/** Values that are costly to make, each kept for as long as its inputs are the very same. */
export class Kept {
  private entries = new Map<string, { inputs: unknown[]; value: unknown }>();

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
