import { resolve } from "node:path";
import { platformsAround, soleParticipant } from "../agents/connected.ts";
import type { Choice } from "../authority/answers/answers.ts";
import type { Channel } from "../authority/channel.ts";
import type { Approval } from "../authority/seals/approval.ts";
import { LOOP_ROLES, type LoopRole } from "../channel/manifest/loop-roles.ts";
import {
  findParticipant,
  type Participant,
  requireParticipant,
  stewardOf,
} from "../channel/manifest/manifest.ts";
import type { Workspace } from "../loop/box/seat.ts";
import type { CodeAsked } from "../loop/diff.ts";
import type { Runner } from "../loop/roles.ts";
import { Unusable } from "../machine/errors.ts";
import type { Environment, Host } from "../machine/host.ts";
import type { Decision } from "../messages/decisions.ts";

/** Where, who, in which role and run. What is left out is taken from the environment. */
export interface Identity {
  dir?: string;
  as?: string;
  role?: string;
  run?: string;
}

/** What an operation is about to sign. */
export type Signing =
  | {
      what: "seal";
      channel: Channel;
      approval: Approval /** Why a fresh start is needed. */;
      stopped?: string[];
    }
  | {
      what: "answer";
      channel: Channel;
      approver: Participant;
      decision: Decision;
      choice: Choice /** What an approval would let through the gate. */;
      code?: CodeAsked | null;
    }
  | {
      what: "act";
      text: string /** Null if asking for the act said all that there is to agree to. */;
      question: string | null;
    };

/** As much of a channel as it takes to tell who acts. */
type Whereabouts = Pick<Channel, "inGit" | "repository" | "manifest">;

/** A participant at work in a channel. */
export type Actor = Runner & { channel: Channel };

/**
 * Whoever runs an operation. This is the one place that works out their participant, role and run. Each interface
 * has its own kind, which knows how to show a person what they would sign.
 */
export abstract class Caller {
  constructor(
    public host: Host,
    private readonly identity: Identity,
    /** The sandbox that the call came from, if a broker is serving it. */
    readonly workspace?: Workspace,
  ) {}

  /** Whether this process is inside a sandbox, where only the broker can open the channel. */
  get isConfined(): boolean {
    return Boolean(this.host.env.REMIT_BROKER);
  }

  /** Where an effect's variables come from. */
  get secrets(): Environment {
    return this.workspace?.secrets ?? this.host.env;
  }

  /** Where to start looking for the channel. */
  get directory(): string {
    return resolve(this.host.cwd, this.identity.dir ?? ".");
  }

  /** Who acts, as written, if anyone was named. */
  get as(): string | undefined {
    return this.identity.as ?? (this.host.env.REMIT_AS || undefined);
  }

  get roleAsWritten(): string | undefined {
    return (this.identity.role ?? this.host.env.REMIT_ROLE)?.trim().toLowerCase() || undefined;
  }

  /** The one loop role of this run, if any was named. */
  get role(): LoopRole | undefined {
    const written = this.roleAsWritten;
    const role = LOOP_ROLES.find((known) => known === written);
    if (role || written === undefined) return role;
    throw new Unusable("usage", `There is no role "${written}". Choose from: ${LOOP_ROLES.join(", ")}.`);
  }

  /** Empty if it has no name. */
  get run(): string {
    const run = this.identity.run ?? this.host.env.REMIT_RUN ?? "";
    if (/^[\w.:@/-]{0,100}$/.test(run)) return run;
    throw new Unusable("usage", "A run's name is up to 100 letters, digits and marks such as - . _ :");
  }

  /** With `at`, it is under the rules of that time, and for reading only. */
  async channel(at?: string): Promise<Channel> {
    const channel = await this.open();
    if (at === undefined) return channel;
    const { channelAt } = await import("../authority/seals/past.ts");
    const { parseTime } = await import("../text/time.ts");
    return channelAt(channel, parseTime(at));
  }

  /** Who reads, if that is known. Reading needs no name. */
  readerIn(channel: Channel): Pick<Runner, "participant" | "run"> | undefined {
    const id = this.as ?? this.connectedIn(channel);
    const participant = id ? findParticipant(channel.manifest, id) : undefined;
    return participant ? { participant, run: this.run } : undefined;
  }

  private connectedIn({ inGit, repository }: Whereabouts): string | undefined {
    return inGit ? soleParticipant(repository.root, platformsAround(this.host.env)) : undefined;
  }

  /** If nobody is named, a coding agent's command acts as the participant that its program was connected as. */
  participantIn(channel: Whereabouts, written: string | undefined = this.as): Participant {
    const id = written || this.connectedIn(channel);
    if (id) return requireParticipant(channel.manifest, id);
    throw new Unusable("no-actor", "Nobody is named to act.").advise(
      (name) => `Pass ${name("as")}, or set REMIT_AS.`,
    );
  }

  /** Opens the channel as the caller, or as `written`. */
  async actor(written?: string): Promise<Actor> {
    const channel = await this.channel();
    return this.actorIn(channel, this.participantIn(channel, written));
  }

  /** A chore is done as the steward, unless someone else is named. */
  async steward(): Promise<Actor> {
    const channel = await this.channel();
    return this.actorIn(channel, this.as ? this.participantIn(channel) : stewardOf(channel.manifest));
  }

  /** The approver who was named, or else the one whose key is at hand. */
  async approver(): Promise<Actor> {
    const channel = await this.channel();
    const { signingApprover } = await import("../authority/keys/approver.ts");
    return this.actorIn(channel, signingApprover(channel, this.as));
  }

  /** Returns only if the person agrees. `yes` says that they did so beforehand. */
  abstract confirm(signing: Signing, yes?: boolean): Promise<void>;

  /** For what seals: it shows the caller each approval. */
  confirmSeal(channel: Channel, yes: boolean): (approval: Approval, stopped?: string[]) => Promise<void> {
    return (approval, stopped) => this.confirm({ what: "seal", channel, approval, stopped }, yes);
  }

  /** An interface that stays up can do better. */
  protected async open(): Promise<Channel> {
    if (this.isConfined) throw (await import("./operation.ts")).notServed();
    return (await import("../authority/open.ts")).openChannel(this.host, this.directory);
  }

  /** A mistyped role or run stops only the operations that use one. */
  private actorIn(channel: Channel, participant: Participant): Actor {
    const caller = this;
    return {
      channel,
      participant,
      get role() {
        return caller.role;
      },
      get run() {
        return caller.run;
      },
    };
  }
}
