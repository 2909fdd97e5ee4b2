// This tab's control of sessions. A hold is renewed on every page of the panel, until it is handed back.
import { call, type Failure, pathOf, toast } from './api.ts';
import { t } from './text.ts';

/** The error codes after which a hold may still be valid. */
const PASSING = /^(unsent|server_unavailable|runner_(offline|busy|command_uncertain))$/;
const RENEW_MS = 8000;
/** The runner ends a hold that has not been renewed for this long. */
const HOLD_MS = 30_000;

export interface Hold {
  controlId: string;
  token: string;
  generation: number;
}

export interface Held {
  hold: Hold;
  /** When the last renewal that worked was sent, and when to send the next. */
  renewedAt: number;
  nextAt: number;
}

/** The hold on each session. Only browser-tabs.ts uses this directly. */
export const held: Map<string, Held> = new Map();

/** Fires "change" when a hold begins or ends. */
export const holds: EventTarget = new EventTarget();

export const holdOf = (session: string): Hold | undefined => held.get(session)?.hold;
export const heldSessions = (): string[] => [...held.keys()];

export function setHold(session: string, hold: Hold | undefined): void {
  const now = Date.now();
  if (hold) {
    const { controlId, token, generation } = hold;
    held.set(session, { hold: { controlId, token, generation }, renewedAt: now, nextAt: now + RENEW_MS });
  } else {
    held.delete(session);
  }
  holds.dispatchEvent(new Event('change'));
}

function lose(session: string, entry: Held): void {
  if (held.get(session) !== entry) return;
  setHold(session, undefined);
  toast(t('browser_control_expired'));
}

/** Renews each hold that is due. A tab in the background has its timers slowed, so others call this too. */
export function renewHolds(): void {
  const now = Date.now();
  for (const [session, entry] of held) {
    if (now - entry.renewedAt > HOLD_MS) lose(session, entry);
    else if (now >= entry.nextAt) void renew(session, entry, now);
  }
}

async function renew(session: string, entry: Held, now: number): Promise<void> {
  entry.nextAt = now + RENEW_MS;
  try {
    await call(pathOf(session, '/computer/renew'), entry.hold, AbortSignal.timeout(RENEW_MS));
    entry.renewedAt = now;
  } catch (failure) {
    if (PASSING.test((failure as Failure).code)) entry.nextAt = now + 1000;
    else lose(session, entry);
  }
}

/** Gives up every hold. An agent that was waiting stays paused. */
export async function releaseHolds(): Promise<void> {
  for (const [session, { hold }] of [...held]) {
    setHold(session, undefined);
    await call(pathOf(session, '/computer/release'), hold).catch(() => undefined); // it lapses in any case
  }
}

setInterval(renewHolds, 1000);
