// Sends messages from a page's own world to Go. See browser/bindings.go.
import { BINDING_FUNCTION, type PageMessage } from './operations.gen.ts';

const { stringify } = JSON;
let lastNumber = 0;

/** Returns a number for a new call or socket. */
export const nextNumber = (): number => ++lastNumber;

export function sendToGo(message: PageMessage): void {
  // Some old libraries give arrays a toJSON method, which would make each of them a string.
  function withoutToJSON(this: Record<string, unknown>, key: string): unknown {
    return this[key];
  }
  (Reflect.get(globalThis, BINDING_FUNCTION) as (json: string) => void)(stringify(message, withoutToJSON));
}
