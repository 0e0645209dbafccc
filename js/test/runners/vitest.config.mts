export default { test: { include: ["**/*.vitest.mts"] } };
