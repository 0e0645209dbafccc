// What the recipe uses of Testcontainers, with a process in place of the container.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

export const Wait = { forHttp: (path, port) => ({ path, port }) };

export class GenericContainer {
  withExposedPorts = (port) => Object.assign(this, { port });
  withEnvironment = (variables) => Object.assign(this, { variables });
  withWaitStrategy = (wait) => Object.assign(this, { wait });

  async start() {
    const env = { ...process.env, ...this.variables };
    const server = spawn("agents-emulator", ["serve", "--quiet", "--exit-with-stdin"], { env });
    const url = new URL(String(await once(server.stdout, "data")));
    assert.ok(this.wait.port === this.port && (await fetch(new URL(this.wait.path, url))).ok);
    return {
      getHost: () => url.hostname,
      getMappedPort: (port) => (port === this.port ? url.port : undefined),
      stop: () => server.kill() && once(server, "exit"),
    };
  }
}
