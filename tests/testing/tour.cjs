// Calls the members that `test_both_handles.py` lists, and prints which members there are.

const { setTimeout: delay } = require("node:timers/promises");
const { Emulator } = require(process.argv[2]);
const { url, tour, session, headers } = JSON.parse(process.argv[3]);

process.env.AGENTS_EMULATOR_URL = url;
require("node:inspector").url = () => "as under a debugger, which has a route";

function members(instance) {
  const names = [];
  for (let each = instance; each !== Object.prototype; each = Object.getPrototypeOf(each)) {
    names.push(...Object.getOwnPropertyNames(each).filter((name) => name !== "constructor"));
  }
  return names;
}

async function main() {
  const emulator = await Emulator.start();
  const seen = { handle: members(emulator), env: (await Emulator.connect(url, "any")).env };
  const writtenOut = {
    AGENT: () =>
      emulator.agent("lead", (turn) => {
        seen.turn = members(turn);
        return turn.hold("gate");
      }),
    SESSION: () =>
      fetch(`${url}/v1/sessions`, {
        method: "POST",
        headers: { ...headers, "x-api-key": emulator.apiKey },
        body: JSON.stringify(session),
      }),
  };
  for (const [name, values, keywords] of tour) {
    const member = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    const options = Object.keys(keywords).length > 0 ? [keywords] : [];
    await (writtenOut[name] ?? emulator[member]).call(emulator, ...values, ...options);
  }
  await emulator.verdict({ scope: "world", report: "report.html" });
  await emulator.close();
  await Emulator.explore({ runs: 1 }, async ({ url, apiKey }) => {
    await fetch(`${url}/v1/agents`, { headers: { "x-api-key": apiKey } });
    await delay(400); // Long enough to be asked about a hang.
  });
  console.log(JSON.stringify(seen));
}

main();
