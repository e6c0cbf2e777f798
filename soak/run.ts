// Runs Remit under faults, against a rogue, and checks the record. See docs/soak.md.
import { Command, Option } from "@commander-js/extra-typings";
import { FORGES } from "./forges/forge.ts";
import { GUARDS } from "./guards.ts";
import { FULL, SHORT } from "./plans.ts";
import { describeReport, failuresOf } from "./report.ts";
import { soak } from "./soak.ts";
import { soakWithout } from "./without.ts";

const { forge, seed, short, without } = new Command("npm run soak --")
  .addOption(new Option("--forge <name...>", "only these forges").choices(FORGES))
  .option("--seed <text>", "decides the errands, the clocks and the order of faults", "1")
  .option("--short", "the form that CI runs")
  .addOption(
    new Option("--without <guard...>", "take each guard out of a scratch build; the checker must fail")
      .choices([...Object.keys(GUARDS), "all"])
      .conflicts(["forge", "short"]),
  )
  .parse()
  .opts();

// By default a signal skips the exit handlers, one of which stops Gitea.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

if (without) {
  for (const [name, guard] of Object.entries(GUARDS)) {
    if (!without.includes(name) && !without.includes("all")) continue;
    const breaches = await soakWithout(guard, seed);
    const outcome = breaches.length > 0 ? `caught, ${breaches.length} times. ${breaches[0]}` : "NOT CAUGHT";
    console.log(`without ${name} (${guard.property}): ${outcome}`);
    if (breaches.length === 0) process.exitCode = 1;
  }
} else {
  for (const kind of forge ?? FORGES) {
    const report = await soak((short ? SHORT : FULL)[kind], { seed, keep: true });
    console.log(describeReport(report));
    if (failuresOf(report).length > 0) process.exitCode = 1;
  }
}
