import { pathToFileURL } from "node:url";

export const FORGES = ["local", "github", "gitea"] as const;
export type ForgeKind = (typeof FORGES)[number];

export interface RawThread {
  number: number;
  title: string;
  body: string;
  open: boolean;
  comments: string[];
}

/** A scratch forge as the owner's token reaches it: without Remit, and without faults. */
export interface RawForge {
  /** OWNER/NAME. */
  name: string;
  /** Where plain git finds the repository. */
  origin: string;
  /** What agents are given. Null on the local forge, where they share the repository. */
  hosted: { api: string; git: string; login: string; envAt(url: string): Record<string, string> } | null;
  threads(): Promise<RawThread[]>;
  post(number: number): Promise<{ title: string; body: string }>;
  open(title: string, body: string): Promise<number>;
  comment(number: number, body: string): Promise<void>;
  edit(number: number, body: string): Promise<void>;
  close(number: number): Promise<void>;
  remove(number: number): Promise<void>;
  /** Returns the requests that broke the forge's own schemas. */
  stop(): Promise<string[]>;
}

/** The tests' rig has no types, so each user states what it needs of it. */
export function fromRig<Exports>(file: string): Promise<Exports> {
  return import(pathToFileURL(`${import.meta.dirname}/../../test/rig/${file}`).href);
}
