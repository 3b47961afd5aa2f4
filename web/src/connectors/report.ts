import type { Overview, Recording, Request } from "../protocol";
import type { Connector, Reply } from "./connector";

export function reportConnector(recording: Recording): Connector {
  let focus = recording.overview.focus;
  const picture = () => recording.pictures.find(({ stripes }) => stripes.focus === focus);
  const foci = recording.overview.foci ?? [];
  const overview = (): Overview => {
    const stamp = `of ${focus}`;
    const stamps = { ...recording.overview.stamps, stripes: stamp, likeness: stamp, cells: stamp };
    return { ...recording.overview, focus, stamps, revision: 0 };
  };

  const answer = (request: Request): Reply => {
    switch (request.ask) {
      case "focus":
        if (request.column !== null && !foci.includes(request.column)) {
          return { error: `To stay small, this report can focus on ${foci.length} of the columns only.` };
        }
        focus = request.column;
        return { answer: overview() };
      case "overview":
        return { answer: overview() };
      case "stripes":
      case "likeness":
        return { answer: picture()?.[request.ask] };
      case "cells": {
        const index = picture()?.stripes.columns.findIndex(({ name }) => name === request.column);
        return { answer: picture()?.cells[index ?? -1] };
      }
      case "partition":
        return { answer: recording.partitions.find(({ name }) => name === request.column) };
      case "suggestions":
        return recording.suggestions
          ? { answer: recording.suggestions }
          : { error: "With so many columns, rows that distort were not looked for." };
      case "selection":
      case "subgroups":
      case "comparison":
        return { answer: recording[request.ask] };
      case "progress":
        return { answer: { tasks: [], revision: 0 } };
      default:
        return { error: "A report holds no rows, so it cannot be changed. Use `striate explore` for that." };
    }
  };
  return async (request) => ({ ...answer(request), stamp: Reflect.get(overview().stamps, request.ask) });
}
