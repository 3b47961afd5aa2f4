import { h } from "./dom";

const PATHS = {
  undo: "M6 3 2.5 6.5 6 10M2.5 6.5H10a3.5 3.5 0 0 1 0 7H7",
  redo: "m10 3 3.5 3.5L10 10m3.5-3.5H6a3.5 3.5 0 0 0 0 7h3",
  close: "m4 4 8 8m0-8-8 8",
  down: "m4 6 4 4 4-4",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  pin: "M5.5 2h5M6.5 2v4.5L4 10h8L9.5 6.5V2M8 10v4.5",
  ban: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM4.2 4.2l7.6 7.6",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7Z",
  help: "M5.5 5.8a2.5 2.5 0 1 1 3.7 2.2C8.4 8.5 8 9 8 10m0 2.8v.2",
  panel: "M2 3h12v10H2Zm8 0v10",
};

export type Icon = keyof typeof PATHS;

export const icon = (name: Icon) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: PATHS[name] }));

export const logo = () =>
  h(
    "svg.logo",
    { viewBox: "0 0 20 20", "aria-hidden": true },
    h("rect", { y: 1, width: 20, height: 4, rx: 1, fill: "#8fc1e3" }),
    h("rect", { y: 6.5, width: 20, height: 7, rx: 1, fill: "#2b7bba" }),
    h("rect", { y: 15, width: 20, height: 4, rx: 1, fill: "#e08214" }),
  );
