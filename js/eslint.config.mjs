import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  typescript.configs.strict,
  {
    rules: {
      "no-undef": "off", // tsc knows the globals.
      "@typescript-eslint/no-require-imports": "off", // Jest needs CommonJS.
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    },
  },
  {
    // The inspector's page, which tsc does not check. It is linted from the repository's root.
    files: ["emulator/server/inspector/page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-undef": "error" },
  },
  {
    // The TypeScript example, which people copy. Rules that need types take seconds to start.
    files: ["*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/await-thenable": "error",
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-misused-promises": "error",
    },
  },
);
