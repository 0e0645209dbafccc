// A reader's application: one client with a fixed key, and a page that shows the agent's answer.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";

const { sessions } = new Anthropic().beta;

const PAGE = `<form><input></form><p role="status"></p><script>
  document.forms[0].onsubmit = async (event) => {
    event.preventDefault();
    const status = document.querySelector("p");
    status.textContent = "Working";
    const reply = await fetch("/", { method: "POST", body: event.target[0].value });
    status.textContent = await reply.text();
  };
</script>`;

async function answer(question) {
  const { id } = await sessions.create({ agent: "agent_lead", environment_id: "env_team" });
  const stream = await sessions.events.stream(id);
  const content = [{ type: "text", text: question }];
  await sessions.events.send(id, { events: [{ type: "user.message", content }] });
  for await (const event of stream)
    if (event.type === "agent.message") return event.content[0].text;
}

const server = createServer(async (request, response) => {
  if (request.method === "GET") response.setHeader("content-type", "text/html").end(PAGE);
  else response.end(await answer(await text(request)).catch(String));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
