import * as v from "valibot";
import type { Label, ListChange, Thread } from "../forge.ts";
import { segment, shaped } from "../remote/api.ts";
import { folded } from "../store.ts";
import type { Client } from "./client.ts";

export const Names = v.pipe(
  v.array(v.object({ name: v.string() })),
  v.mapItems(({ name }) => name),
);

/** Each label goes by itself. Setting them all at once would undo what another writer has just done. */
export async function label(
  { api, root }: Client,
  { number, labels: held }: Thread,
  { add = [], remove = [] }: ListChange,
): Promise<string[]> {
  const path = `${root}/issues/${number}/labels`;
  let labels = held;
  for (const name of remove) {
    const reply = await api.change({ method: "DELETE", path: `${path}/${segment(name)}`, answers: [404] });
    labels =
      reply.status === 404 ? labels.filter((it) => folded(it) !== folded(name)) : shaped(Names, reply.body);
  }
  return add.length === 0 ? labels : shaped(Names, (await api.change({ path, body: { labels: add } })).body);
}

export async function labels({ api, root }: Client): Promise<Label[]> {
  const Item = v.object({ name: v.string(), color: v.string(), description: v.nullish(v.string(), "") });
  const listed = await api.list(`${root}/labels?per_page=100`, v.array(Item));
  return listed.map(({ name, color, description }) => ({ name, colour: color, description }));
}

export async function defineLabels(client: Client, wanted: Label[]): Promise<void> {
  const { api, root } = client;
  const existing = new Map((await labels(client)).map((each) => [folded(each.name), each]));
  for (const { name, colour: color, description } of wanted) {
    const now = existing.get(folded(name));
    if (now?.colour === color && now.description === description) continue;
    // A 422 may mean that it is there after all. If it means something else, the update fails too.
    const made =
      !now &&
      (await api.change({ path: `${root}/labels`, body: { name, color, description }, answers: [422] }));
    if (made && made.status !== 422) continue;
    await api.change({
      method: "PATCH",
      path: `${root}/labels/${segment(name)}`,
      body: { color, description },
    });
  }
}
