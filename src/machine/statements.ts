import type { Database } from "./database.ts";

export type Prepare = (sql: string) => ReturnType<Database["prepare"]>;

/** Prepares each statement once, for queries that are run many times. */
export function preparing(database: Database): Prepare {
  const statements = new Map<string, ReturnType<Prepare>>();
  return (sql) => {
    const statement = statements.get(sql) ?? database.prepare(sql);
    statements.set(sql, statement);
    return statement;
  };
}
