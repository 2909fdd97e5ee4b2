// The secret() global. A cell only ever has a secret's name. The runner puts in the value.
import type * as API from '../manifest/api.d.ts';
import { requireString } from './arguments.ts';

export class Secret implements API.Secret {
  constructor(readonly name: string) {}

  toString(): string {
    return `[secret:${this.name}]`;
  }

  toJSON(): string {
    return this.toString();
  }
}

export function secret(name: string): API.Secret {
  if (requireString(name, "the secret's name") === '') throw new TypeError("the secret's name is empty");
  return new Secret(name);
}

/** Returns what to type, as the runner takes it. `what` names the argument in an error. */
export function typed(given: unknown, what: string): { text: string; secret?: string } {
  if (given instanceof Secret) return { text: '', secret: given.name };
  if ((given as { pending?: boolean } | undefined)?.pending)
    throw new TypeError('nobody has typed that secret yet. Call agent.human.askSecret again, with the same reason');
  return { text: requireString(given, what) };
}
