// Stands in for a model on a committee. Its arguments are the command that starts Remit.
const { execFileSync } = require("node:child_process");

const [program, ...start] = process.argv.slice(2);
const { REMIT_AS: who, REMIT_THREAD: id } = process.env;
const round = /in round (\d)/.exec(require("node:fs").readFileSync(0, "utf8"))[1];
const [position, concerns, ...vote] = {
  "birch 1": ["A dependency is quicker than our own code.", "None.", "--propose", "Add any dependency."],
  "cedar 1": [
    "Each is code that nobody here has read.",
    "Supply chain.",
    "--propose",
    "A new dependency needs a reason in its pull request.",
  ],
  "dune 1": ["Small ones cost little.", "Licences.", "--recommend", "P1"],
}[`${who} ${round}`] ?? [
  "Giving a reason costs one sentence.",
  "It may become a formality.",
  "--recommend",
  "P2",
];
const post = ["--position", position, "--evidence", "The lockfile.", "--concerns", concerns, ...vote];
execFileSync(program, [...start, "committee", "post", id, ...post]);
