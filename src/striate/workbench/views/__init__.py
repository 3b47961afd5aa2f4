"""A state as the page shows it, in plain JSON. web/src/protocol.ts has each answer's shape."""
