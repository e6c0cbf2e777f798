import { readFileSync } from "node:fs";
import Ajv from "ajv";
import addFormats from "ajv-formats";

// GitHub's own description of its REST interface, cut by scripts/cut-github-openapi.js.
const { operations, schemas } = JSON.parse(
  readFileSync(new URL("../../fixtures/github-openapi.json", import.meta.url), "utf8"),
);

const ajv = addFormats(
  new Ajv({ strict: false, logger: false, inlineRefs: false, code: { optimize: false } }),
);
for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(schema, name);

/** A request or a reply that GitHub's schemas do not allow. It fails the test in which it happens. */
export class Violation extends Error {}

const ROUTES = Object.entries(operations).map(([id, operation]) => ({
  id,
  ...operation,
  pattern: new RegExp(
    `^${operation.path.replace("{path}", "(?<path>.+)").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`,
  ),
}));

/** The operation that a request is, with the parts of its path and its query, defaults included. */
export function recognise(method, path, search, body) {
  const route = ROUTES.find((each) => each.method === method && each.pattern.test(path));
  if (!route) throw new Violation(`${method} ${path} is no operation`);
  const parts = Object.entries(route.pattern.exec(path).groups ?? {});
  const query = Object.fromEntries(Object.entries(route.query).map(([name, it]) => [name, it.default]));
  for (const [name, text] of search) {
    const schema = route.query[name];
    if (!schema) throw new Violation(`${route.id} takes no ${name}`);
    query[name] = schema.type === "integer" ? Number(text) : text;
    check(schema, query[name], `${route.id}'s ${name}`);
  }
  if (route.body) check(route.body, complete(route.body, body, false), `the body of ${route.id}`);
  else if (body !== undefined) throw new Violation(`${route.id} takes no body`);
  return {
    route,
    query,
    path: Object.fromEntries(parts.map(([name, text]) => [name, decodeURIComponent(text)])),
  };
}

/** The reply as text, with filler in the required fields that `partial` leaves out. */
export function replyText(route, status, partial) {
  // GitHub lists few of an operation's failures. The others have its common shape.
  const schema = route?.replies[status] ?? (status >= 400 ? schemas["basic-error"] : null);
  if (!schema) throw new Violation(`${route.id} never answers ${status}`);
  const marked = JSON.stringify(complete(schema, partial, true), (_, value) =>
    typeof value === "bigint" ? { bigint: `${value}` } : value,
  );
  const text = marked.replace(/\{"bigint":"(\d+)"\}/g, "$1");
  check(schema, JSON.parse(text), `the reply ${status} of ${route?.id}`);
  return text;
}

function check(schema, value, what) {
  const validate = ajv.compile(schema);
  if (!validate(value)) throw new Violation(`${what}: ${ajv.errorsText(validate.errors)}`);
}

const FILLER = {
  string: "filler",
  uri: "https://github.invalid/filler",
  email: "filler@github.invalid",
  "date-time": "2020-01-01T00:00:00Z",
  integer: 1,
  number: 1,
  boolean: false,
  null: null,
};

/** Refuses a field that the schema does not name, so that neither side can invent one. */
function complete(written, value, fill) {
  const schema = flatten(written);
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices && !schema.properties) {
    const choice = value === undefined ? choices[0] : choices.find((it) => suits(it, value));
    return choice ? complete(choice, value, fill) : value;
  }
  if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item, fill));
  if (!schema.properties) {
    if (value !== undefined) return value;
    if (schema.type === "object") return {};
    return schema.enum?.[0] ?? FILLER[schema.format in FILLER ? schema.format : schema.type] ?? null;
  }
  const given = Object.keys(value ?? {}).filter((name) => value[name] !== undefined);
  const fields = [...new Set([...given, ...((fill && schema.required) || [])])].map((name) => {
    // GitHub requires a few fields that it does not describe.
    if (!schema.properties[name] && !given.includes(name)) return [name, null];
    if (!schema.properties[name]) throw new Violation(`there is no field ${name}`);
    return [name, complete(schema.properties[name], value?.[name], fill)];
  });
  return Object.fromEntries(fields);
}

function flatten(schema) {
  if (schema.$ref) return flatten(schemas[schema.$ref]);
  if (!schema.allOf) return schema;
  const parts = schema.allOf.map(flatten);
  return {
    ...Object.assign({}, ...parts),
    properties: Object.assign({}, ...parts.map((part) => part.properties)),
    required: parts.flatMap((part) => part.required ?? []),
  };
}

function suits(written, value) {
  const { type, properties, oneOf, anyOf } = flatten(written);
  if (!properties && (oneOf ?? anyOf)) return (oneOf ?? anyOf).some((it) => suits(it, value));
  if (value === null || typeof value !== "object") return type === (value === null ? "null" : typeof value);
  if (Array.isArray(value)) return type === "array";
  const fits = ([name, field]) => properties?.[name] && (properties[name].enum?.includes(field) ?? true);
  return Object.entries(value).every(fits) && type !== "null";
}
