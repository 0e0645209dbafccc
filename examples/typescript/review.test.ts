import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { review } from "./review.js";

// `agents-emulator run` sets the URL. A key that starts with "emu-" gets a world of its own.
function world() {
  const apiKey = `emu-${randomUUID()}`;
  const control = async (path: string) => {
    const url = `${process.env.ANTHROPIC_BASE_URL}/_emulator/${path}`;
    return (await fetch(url, { headers: { "x-api-key": apiKey } })).json();
  };
  return { client: new Anthropic({ apiKey }), control };
}

test("an approved call leads to a verdict, with no warning", async () => {
  const { client, control } = world();
  assert.equal(await review(client, "the login fix", () => true), "Looks fine.");
  assert.deepEqual((await control("diagnosis")).warnings, []);
});

test("a denied call is reported", async () => {
  const { client, control } = world();
  assert.equal(await review(client, "the login fix", () => false), "I could not look.");
  const { data } = await control("events?thread=reviewer&type=agent.tool_result");
  assert.equal(data[0].is_error, true);
});
