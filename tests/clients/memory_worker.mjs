// Serves one work item in the folder given.
import Anthropic from "@anthropic-ai/sdk";

const [environmentId, environmentKey, folder] = process.argv.slice(2);

const { work } = new Anthropic().beta.environments;
const item = await work.poll(environmentId, { block_ms: null, reclaim_older_than_ms: null });
await work.worker({ workdir: folder, maxIdleMs: 10 }).handleItem({
  workId: item.id,
  sessionId: item.data.id,
  workSecret: item.secret,
  environmentId,
  environmentKey,
});
