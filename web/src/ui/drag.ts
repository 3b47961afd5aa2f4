const MIN_MOVE = 3;

interface Dragging {
  move: (right: number, down: number, event: PointerEvent) => void;
  /** Not called for a mere click. */
  end: (isDropped: boolean) => void;
}

/** Follows the pointer from a press on an element until it is let go. */
export function drag(press: PointerEvent, { move, end }: Dragging): void {
  if (press.button !== 0) return;
  const element = press.currentTarget as HTMLElement;
  const stop = new AbortController();
  const options = { signal: stop.signal };
  let hasMoved = false;

  const follow = (event: PointerEvent) => {
    const [right, down] = [event.clientX - press.clientX, event.clientY - press.clientY];
    hasMoved ||= Math.hypot(right, down) > MIN_MOVE;
    if (hasMoved) move(right, down, event);
  };
  const finish = (event: PointerEvent) => {
    stop.abort();
    if (hasMoved) end(event.type === "pointerup");
  };
  element.setPointerCapture(press.pointerId);
  element.addEventListener("pointermove", follow, options);
  element.addEventListener("pointerup", finish, options);
  element.addEventListener("pointercancel", finish, options);
}
