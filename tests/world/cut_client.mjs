// Reads three streams to their end, and prints how each ended and how long its history is.
import Anthropic from "@anthropic-ai/sdk";

const [agent, environment_id] = process.argv.slice(2);
const { sessions } = new Anthropic().beta;
const initial_events = [{ type: "user.message", content: [{ type: "text", text: "Go" }] }];

for (let round = 0; round < 3; round++) {
  const { id } = await sessions.create({ agent, environment_id, initial_events });
  let ending = "ended";
  try {
    for await (const _ of await sessions.events.stream(id));
  } catch (error) {
    ending = error.constructor.name;
  }
  console.log(ending, (await sessions.events.list(id)).data.length);
}
