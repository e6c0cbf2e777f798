import { describe, expect, test } from "vitest";
import { BODY_LIMIT, LABEL_LIMIT, TITLE_LIMIT } from "../../src/forge/forge.ts";
import { RemitError, Unusable } from "../../src/machine/errors.ts";

export const draft = (title, labels = [], body = "Some text.") => ({ title, body, labels });

/** Files each open thread under its labels, with `urgent` ones first. */
export const BY_LABEL = {
  name: "by-label",
  version: "1",
  file: ({ state, labels }) =>
    state === "open" ? labels.map((shelf) => ({ shelf, rank: labels.includes("urgent") ? 0 : 1 })) : [],
};

export async function shelf(forge, name, limit = undefined, catalogue = BY_LABEL) {
  return (await forge.threads()).shelf(catalogue, name, limit);
}

/**
 * What every forge must do. `create()` makes an empty repository on it, with a commit on `main`, and gives:
 *
 * - `as(login)`: a new client for "ana" or "ben", on one machine;
 * - `commit(branch)`: adds a commit to the branch, which starts from `main`, and returns its id;
 * - `merge(branch)`: brings the branch's commits into `main`, as a push would;
 * - `remove(branch)`.
 *
 * `keepsClosing` is false for a forge that does not record why a thread was closed.
 */
export function describeForgeContract(name, create, { keepsClosing = true } = {}) {
  async function start() {
    const place = await create();
    return { ...place, ana: await place.as("ana"), ben: await place.as("ben") };
  }
  const pullDraft = { title: "A change", body: "Why.", head: "agent/change", base: "main" };

  describe(`the ${name} forge keeps the contract`, () => {
    test("another client reads a thread as its opener was told it stands", async () => {
      const { ana, ben } = await start();
      const opened = await ana.open(draft("First", ["to:ben"]));
      expect(opened).toMatchObject({
        kind: "issue",
        title: "First",
        body: "Some text.",
        author: "ana",
        state: "open",
        closedAs: null,
        labels: ["to:ben"],
        comments: [],
      });
      expect(opened.editors ?? []).toEqual([]);
      expect(opened.url).toContain(String(opened.number));
      expect(Date.parse(opened.createdAt)).toBeGreaterThan(0);
      expect(await ben.thread(opened.number)).toEqual(opened);
      expect((await ben.threads()).get(opened.number)).toEqual(opened);
    });

    test("text comes back as it was written", async () => {
      const { ana, ben } = await start();
      const text = "'); DROP TABLE threads; -- <T> &amp; %s \\n 日本語 👩‍👩‍👧 שלום";
      const body = `### From\n\n  ${text}\n<!-- hidden -->\nend`;
      const { number } = await ana.open({ title: text, body, labels: [] });
      await ana.comment(number, body);
      expect(await ben.thread(number)).toMatchObject({ title: text, body, comments: [{ body }] });
    });

    test("a thread that does not exist reads as null, and cannot be written to", async () => {
      const { ana } = await start();
      expect(await ana.thread(404)).toBeNull();
      expect(await ana.pull(404)).toBeNull();
      expect((await ana.threads()).get(404)).toBeNull();
      await expect(ana.comment(404, "Hello")).rejects.toThrow(Unusable);
      await expect(ana.label(404, { add: ["a"] })).rejects.toThrow(Unusable);
      await expect(ana.close(404, "completed")).rejects.toThrow(Unusable);
    });

    test("comments stay in order, each with its author and an id of its own", async () => {
      const { ana, ben } = await start();
      const [one, two] = [await ana.open(draft("One")), await ana.open(draft("Two"))];
      const said = [await ben.comment(one.number, "Same"), await ana.comment(one.number, "Same")];
      const elsewhere = await ben.comment(two.number, "Same");
      expect(said.map(({ author }) => author)).toEqual(["ben", "ana"]);
      expect((await ana.thread(one.number)).comments).toEqual(said);
      expect(new Set([...said, elsewhere].map(({ id }) => id)).size).toBe(3);
    });

    test("labelling is safe to repeat, ignores case, and leaves other labels alone", async () => {
      const { ana, ben } = await start();
      const { number } = await ana.open(draft("One", ["keep", "drop"]));
      await ben.label(number, { add: ["new", "KEEP"], remove: ["DROP", "never-there"] });
      await ben.label(number, { add: ["new"], remove: ["drop"] });
      expect((await ana.thread(number)).labels.toSorted()).toEqual(["keep", "new"]);
    });

    test("defining labels creates or updates those, and no others", async () => {
      const { ana, ben } = await start();
      const other = { name: "other", colour: "111111", description: "Stays" };
      const changed = { name: "to:ben", colour: "333333", description: "New" };
      await ana.defineLabels([other, { name: "to:ben", colour: "222222", description: "Old" }]);
      await ana.defineLabels([changed]);
      const ours = (await ben.labels()).filter(({ name }) => ["other", "to:ben"].includes(name));
      expect(ours.toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([other, changed]);
    });

    test.each(["completed", "not-planned"])("closing as %s is safe to repeat", async (as) => {
      const { ana, ben } = await start();
      const { number } = await ana.open(draft("One"));
      await ben.close(number, as);
      await ben.close(number, as);
      await ana.comment(number, "Afterwards");
      expect(await ana.thread(number)).toMatchObject({
        state: "closed",
        closedAs: keepsClosing ? as : null,
        comments: [{ body: "Afterwards" }],
      });
    });

    test("text at a limit is taken, and text past it is refused whole", async () => {
      const { ana } = await start();
      const [title, body, label] = [TITLE_LIMIT, BODY_LIMIT, LABEL_LIMIT].map((limit) => "x".repeat(limit));
      const { number } = await ana.open(draft(title, [label], body));
      for (const bad of [
        draft(`${title}x`),
        draft("T", [], `${body}x`),
        draft("T", [`${label}x`]),
        draft(" "),
      ]) {
        await expect(ana.open(bad)).rejects.toThrow(Unusable);
      }
      await expect(ana.comment(number, `${body}x`)).rejects.toThrow(Unusable);
      await expect(ana.comment(number, "")).rejects.toThrow(Unusable);
      await expect(ana.label(number, { add: ["fine", `${label}x`] })).rejects.toThrow(Unusable);
      expect(await ana.thread(number)).toMatchObject({ body, labels: [label], comments: [] });
      expect(await ana.thread(number + 1)).toBeNull();
    });

    test("a shelf is ordered by rank and then number, and its total ignores the limit", async () => {
      const { ana, ben } = await start();
      const numbers = [];
      for (const labels of [["a"], ["b"], ["a", "urgent"], ["a"]]) {
        numbers.push((await ana.open(draft("T", labels))).number);
      }
      const ordered = [numbers[2], numbers[0], numbers[3]];
      expect(await shelf(ben, "a")).toEqual({ numbers: ordered, total: 3 });
      expect(await shelf(ben, "a", 2)).toEqual({ numbers: ordered.slice(0, 2), total: 3 });
      expect(await shelf(ben, "unused")).toEqual({ numbers: [], total: 0 });
    });

    test("shelves follow another client's labels, comments and closings", async () => {
      const { ana, ben } = await start();
      const byComments = {
        name: "said",
        version: "1",
        file: (t) => [{ shelf: `${t.comments.length}`, rank: 0 }],
      };
      const { number } = await ana.open(draft("T", ["a"]));
      expect((await shelf(ben, "a")).numbers).toEqual([number]);
      await ana.label(number, { add: ["b"], remove: ["a"] });
      expect([(await shelf(ben, "a")).total, (await shelf(ben, "b")).total]).toEqual([0, 1]);
      expect((await shelf(ben, "1", 50, byComments)).total).toBe(0);
      await ana.comment(number, "Hello");
      expect((await shelf(ben, "1", 50, byComments)).total).toBe(1);
      await ana.close(number, "completed");
      expect(await shelf(ben, "b")).toEqual({ numbers: [], total: 0 });
    });

    test("a new version of a catalogue files every thread again", async () => {
      const { ana } = await start();
      const { number } = await ana.open(draft("T", ["a"]));
      const next = { ...BY_LABEL, version: "2", file: () => [{ shelf: "all", rank: 0 }] };
      expect((await shelf(ana, "a")).total).toBe(1);
      expect((await shelf(ana, "a", 50, next)).total).toBe(0);
      expect((await shelf(ana, "all", 50, next)).numbers).toEqual([number]);
    });

    test("a pull request shares the issues' numbers, and follows its branch", async () => {
      const { ana, ben, commit } = await start();
      const issue = await ana.open(draft("An issue"));
      const first = await commit(pullDraft.head);
      const { number, kind } = await ana.openPull(pullDraft);
      expect([kind, number]).toEqual(["pull", issue.number + 1]);
      expect(await ben.pull(number)).toEqual({
        number,
        head: pullDraft.head,
        base: "main",
        commit: first,
        state: "open",
      });
      const second = await commit(pullDraft.head);
      expect((await ben.pull(number)).commit).toBe(second);
      expect(await ben.pull(issue.number)).toBeNull();
    });

    test("a pull request needs its branch, and no open twin", async () => {
      const { ana, commit } = await start();
      await expect(ana.openPull(pullDraft)).rejects.toThrow(RemitError);
      await commit(pullDraft.head);
      const { number } = await ana.openPull(pullDraft);
      await expect(ana.openPull(pullDraft)).rejects.toMatchObject({ code: "pull-exists" });
      await ana.close(number, "not-planned");
      expect((await ana.pull(number)).state).toBe("closed");
      expect((await ana.openPull(pullDraft)).number).toBe(number + 1);
    });

    test("a pull request whose commits reach the base is merged, also once its branch is gone", async () => {
      const { ana, commit, merge, remove } = await start();
      await commit(pullDraft.head);
      const { number } = await ana.openPull(pullDraft);
      await merge(pullDraft.head);
      await remove(pullDraft.head);
      expect((await ana.thread(number)).state).toBe("closed");
      expect(await ana.pull(number)).toMatchObject({ state: "merged", commit: null });
    });

    test("of clients that check and write exclusively, one writes", async () => {
      const { ana, ben } = await start();
      const once = (forge) =>
        forge.exclusively(async () => {
          if ((await shelf(forge, "once")).total === 0) await forge.open(draft("T", ["once"]));
        });
      await Promise.all([ana, ben, ana, ben].map(once));
      expect((await shelf(ana, "once")).total).toBe(1);
    });

    test("exclusive work that fails lets the next one in", async () => {
      const { ana, ben } = await start();
      await expect(ana.exclusively(() => Promise.reject(new Error("no")))).rejects.toThrow("no");
      expect(await ben.exclusively(async () => "in")).toBe("in");
    });
  });
}
