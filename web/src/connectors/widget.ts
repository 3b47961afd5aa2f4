import type { Connector, Reply } from "../protocol";

/** The part of anywidget's model that we use. */
export interface Model {
  get(name: "height"): number;
  send(message: unknown): void;
  on(event: "msg:custom", listener: Listener): void;
  off(event: "msg:custom", listener: Listener): void;
}

type Message = { id: string; reply: Reply; name?: string };
type Listener = (message: Message, buffers: DataView<ArrayBuffer>[]) => void;

/** Every view of a widget hears every reply, so `onOthers` can follow what the other views do. */
export function widgetConnector(model: Model, onOthers: (reply: Reply) => void) {
  const waiting = new Map<string, (reply: Reply) => void>();
  const view = Math.random().toString(36).slice(2);
  let sent = 0;

  const listener: Listener = ({ id, reply, name }, buffers) => {
    const resolve = waiting.get(id) ?? onOthers;
    waiting.delete(id);
    resolve(name === undefined ? reply : { file: new File(buffers, name) });
  };
  model.on("msg:custom", listener);

  const connector: Connector = (request) =>
    new Promise((resolve) => {
      const id = `${view}-${sent++}`;
      waiting.set(id, resolve);
      model.send({ id, request });
    });
  return { connector, close: () => model.off("msg:custom", listener) };
}
