// Turns the JSON schema on standard input into src/protocol.ts. With --check, fails if that is out of date.
import { json } from "node:stream/consumers";
import { compile } from "json-schema-to-typescript";
import { writeOrCheck } from "./generated.js";

const types = await compile(await json(process.stdin), "Protocol", {
  bannerComment: "// Generated from the models in src/striate/workbench by `make protocol`. Do not edit.",
  ignoreMinAndMaxItems: true,
  style: { printWidth: 110 },
});
writeOrCheck("src/protocol.ts", types, "make protocol");
