import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json as jsonOf } from "node:stream/consumers";

export const BOT_TOKEN = "7000001:only-for-tests_AAAAAAAAAAAAAAAAAAAA";

const BOT = { id: 7000001, is_bot: true, first_name: "Pager", username: "test_pager_bot" };
const PRESS_LIFE_MS = 150_000;

class Refusal extends Error {
  constructor(code, description, parameters = undefined) {
    super(description);
    this.reply = { ok: false, error_code: code, description, parameters };
  }
}

/** A request that the Bot API's reference rules out. It fails the test in which it happens. */
class Violation extends Refusal {}

function demand(holds, what) {
  if (!holds) throw new Violation(400, `Bad Request: ${what}`);
}

/** A double of the Bot API on loopback, and the phones of its users. */
export class TelegramDouble extends EventEmitter {
  /** The bot's, as they stand now. `history` has each text that one has had. */
  messages = [];
  topics = [];
  /** The replies to presses, by the press's id. */
  toasts = new Map();
  calls = [];
  violations = [];
  /** Whether chats take topics. */
  forum = false;
  webhook = null;
  /** Given a method, returns `{ code, description, parameters }` to fail it with, or `drop` to lose its reply. */
  fault = (_method) => null;
  nextUpdate = 100;
  /** Ends a long poll sooner than it asks, in milliseconds. */
  pollLimit = Infinity;
  /** Added to this service's clock. */
  ahead = 0;
  #queue = [];
  #presses = new Map();
  #poller = null;
  #ids = 0;

  async start() {
    this.server = createServer((request, response) => this.#serve(request, response));
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${this.server.address().port}`;
    this.env = { TELEGRAM_BOT_TOKEN: BOT_TOKEN, TELEGRAM_API_URL: url };
    return this;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** The update, and the id by which its toast is found. `data` can be forged, as it can from a real client. */
  press(user, message, data) {
    const id = `${++this.#ids}`;
    this.#presses.set(id, this.#now());
    const callback_query = { id, from: person(user), chat_instance: "1", message: wire(message), data };
    return { id, update: this.#push({ callback_query }) };
  }

  type(user, text, { to = undefined, topic = undefined, chat = user } = {}) {
    const inTopic = topic && { message_thread_id: topic, is_topic_message: true };
    const message = { message_id: ++this.#ids, date: 1, chat: chatOf(chat), from: person(user), text };
    this.#push({ message: { ...message, ...inTopic, reply_to_message: to && wire(to) } });
  }

  #now() {
    return Date.now() + this.ahead;
  }

  #push(content) {
    const update = { update_id: this.nextUpdate++, ...content };
    if (!this.webhook) this.#queue.push(update);
    this.#poller?.();
    return update;
  }

  async #serve(request, response) {
    const [, token, method] = /^\/bot([^/]+)\/(\w+)$/.exec(request.url) ?? [];
    const body = await jsonOf(request).catch(() => ({}));
    const fault = this.fault(method);
    this.calls.push({ method, body, time: performance.now() });
    let reply: object;
    try {
      if (token !== BOT_TOKEN) throw new Refusal(401, "Unauthorized");
      if (fault?.code) throw new Refusal(fault.code, fault.description ?? "Failed", fault.parameters);
      demand(method in this.#methods, `there is no method ${method}`);
      reply = { ok: true, result: await this.#methods[method](body, response) };
    } catch (error) {
      if (error instanceof Violation || !error.reply) this.violations.push(`${method}: ${error.stack}`);
      reply = error.reply ?? { ok: false, error_code: 500 };
    }
    if (fault === "drop") request.socket.destroy();
    else response.writeHead(reply.error_code ?? 200).end(JSON.stringify(reply));
    this.emit("call", method);
  }

  #methods = {
    getMe: () => BOT,
    deleteWebhook: ({ drop_pending_updates }) => {
      demand(!drop_pending_updates, "that would drop presses");
      this.webhook = null;
      return true;
    },
    setWebhook: ({ url, secret_token }) => {
      demand(url.startsWith("https://") && /^[\w-]{1,256}$/.test(secret_token), "bad webhook");
      this.webhook = { url, secret: secret_token };
      return true;
    },
    getUpdates: async ({ offset, timeout = 0 }, response) => {
      if (this.webhook)
        throw new Refusal(409, "Conflict: can't use getUpdates method while webhook is active");
      this.#poller?.(new Refusal(409, "Conflict: terminated by other getUpdates request"));
      const pending = () => {
        const isStale = ({ callback_query: query }) =>
          query && this.#now() - this.#presses.get(query.id) > PRESS_LIFE_MS;
        this.#queue = this.#queue.filter((update) => update.update_id >= (offset ?? 0) && !isStale(update));
        return this.#queue.slice(0, 100);
      };
      if (pending().length > 0) return pending();
      await new Promise((resolve, reject) => {
        const wake = (error) => {
          clearTimeout(timer);
          if (this.#poller === wake) this.#poller = null;
          error ? reject(error) : resolve(null);
        };
        const timer = setTimeout(wake, Math.min(timeout * 1000, this.pollLimit));
        this.#poller = wake;
        response.on("close", () => wake());
      });
      return pending();
    },
    sendMessage: ({ chat_id: chat, message_thread_id: topic, reply_parameters: replying, ...content }) => {
      if (topic !== undefined && !this.topics.some((it) => it.id === topic && it.chat === chat))
        throw new Refusal(400, "Bad Request: message thread not found");
      const message = { id: ++this.#ids, chat, topic, replyTo: replying?.message_id, ...checked(content) };
      this.messages.push({ ...message, history: [message.text] });
      return wire(message);
    },
    editMessageText: ({ chat_id, message_id, ...content }) => {
      const message = this.messages.find(({ id, chat }) => id === message_id && chat === chat_id);
      if (!message) throw new Refusal(400, "Bad Request: message to edit not found");
      const { text, buttons } = checked(content);
      if (JSON.stringify([text, buttons]) === JSON.stringify([message.text, message.buttons]))
        throw new Refusal(400, "Bad Request: message is not modified");
      Object.assign(message, { text, buttons }).history.push(text);
      return wire(message);
    },
    answerCallbackQuery: ({ callback_query_id: id, text = "" }) => {
      demand(text.length <= 200 && this.#presses.has(id), "MESSAGE_TOO_LONG");
      if (this.toasts.has(id) || this.#now() - this.#presses.get(id) > PRESS_LIFE_MS)
        throw new Refusal(
          400,
          "Bad Request: query is too old and response timeout expired or query ID is invalid",
        );
      this.toasts.set(id, text);
      return true;
    },
    createForumTopic: ({ chat_id: chat, name }) => {
      demand(name.length >= 1 && name.length <= 128, "bad topic name");
      if (!this.forum) throw new Refusal(400, "Bad Request: the chat is not a forum");
      this.topics.push({ id: ++this.#ids, chat, name });
      return { message_thread_id: this.#ids, name, icon_color: 7322096 };
    },
    editForumTopic: ({ chat_id, message_thread_id, name }) => {
      demand(name.length <= 128, "bad topic name");
      const topic = this.topics.find(({ id, chat }) => id === message_thread_id && chat === chat_id);
      if (!topic) throw new Refusal(400, "Bad Request: TOPIC_ID_INVALID");
      topic.name = name;
      return true;
    },
  };
}

function checked({ text, entities = [], parse_mode, reply_markup }) {
  demand(text.trim() !== "" && text.length <= 4096, "message is empty or too long");
  demand(text.isWellFormed(), "strings must be encoded in UTF-8");
  demand(parse_mode === undefined, "this double reads no markup");
  demand(
    entities.every(({ offset, length }) => offset + length <= text.length),
    "bad entity",
  );
  const buttons = (reply_markup?.inline_keyboard ?? []).flat();
  for (const { text: label, callback_data: data } of buttons)
    demand(label !== "" && data !== "" && Buffer.byteLength(data) <= 64, "BUTTON_DATA_INVALID");
  return { text, buttons };
}

const person = (id) => ({ id, is_bot: false, first_name: `User ${id}` });
const chatOf = (id) => ({ id, type: id > 0 ? "private" : "supergroup" });
const wire = ({ id, chat, text }) => ({ message_id: id, date: 1, chat: chatOf(chat), from: BOT, text });
