export default { test: { include: ["**/*.vitest.mts"], testTimeout: 30_000 } };
