import { type Database, isDamage, openDatabase, replaceDatabase, type Schema } from "./database.ts";
import { ForgeFailure } from "./errors.ts";

/**
 * Opens a disposable database. Most damage shows only to a query, which must not then be answered from an
 * empty file. So that call fails, and its repeat finds a new file.
 */
export function openCache(path: string, { version, sql }: Schema): Database {
  const schema = { version, sql, disposable: true } as const;
  return watched(openDatabase(path, schema), () => {
    replaceDatabase(path, schema).close();
    return new ForgeFailure(
      "damaged-cache",
      `The cache ${path} was damaged, and is started anew. Try again.`,
    );
  });
}

/** A connection, and each statement that it prepares. */
function watched<T extends object>(target: T, discard: () => Error): T {
  return new Proxy(target, {
    get(_, name) {
      const member = Reflect.get(target, name);
      if (typeof member !== "function") return member;
      return (...values: unknown[]): unknown => {
        try {
          const result = member.apply(target, values);
          return name === "prepare" ? watched(result, discard) : result;
        } catch (error) {
          throw isDamage(error) ? discard() : error;
        }
      };
    },
  });
}
