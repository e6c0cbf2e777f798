import { defineConfig } from "vitest/config";

const patience = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/real/**"], ...patience } },
      {
        test: {
          name: "real",
          include: ["test/real/**/*.test.ts"],
          globalSetup: "test/rig/gitea-server.ts",
          ...patience,
        },
      },
    ],
    maxWorkers: 2,
  },
});
