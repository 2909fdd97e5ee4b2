// Calls the runner's desktop tools, and converts their errors to ComputerUseError.

import { type BrowserCommandError, type Buffer, bufferOf, console, exchange, screenshots } from '../core.ts';
import type { DesktopReply } from '../types.gen.ts';

const NEVER = /^(CONTROL|PERMISSION_DENIED|NOT_|VERSION_MISMATCH|LIMIT_EXCEEDED|ACTION_UNAVAILABLE|declined|secret_)/;
/** Matches the runner's error codes that a cell sees unchanged. */
const UNCHANGED = /^([A-Z_]+$|declined|approval_pending|secret_)/;
const REOBSERVE = /^(ELEMENT_UNAVAILABLE|STALE_STATE|STRUCTURED_STATE_UNAVAILABLE)$/;

/**
 * Maps the runner's error codes to ZCode's. Any other code that is not UNCHANGED becomes
 * INTERNAL.
 */
const CODES: Record<string, string> = {
  browser_control_busy: 'CONTROLLER_BUSY',
  browser_generation_expired: 'CONTROLLER_BUSY',
  compose_desktop_managed: 'HELPER_UNAVAILABLE',
  compose_desktop_offline: 'HELPER_UNAVAILABLE',
  computer_busy: 'CONTROLLER_BUSY',
  computer_paused: 'CONTROLLER_BUSY',
  computer_cancel_uncertain: 'TIMEOUT',
  computer_configuration_unsafe: 'PERMISSION_DENIED',
  computer_image_incompatible: 'VERSION_MISMATCH',
  computer_image_required: 'HELPER_UNAVAILABLE',
  computer_no_display: 'HELPER_UNAVAILABLE',
  computer_quota: 'HELPER_UNAVAILABLE',
  computer_tool_forbidden: 'NOT_AUTHORIZED',
  computer_unavailable: 'HELPER_UNAVAILABLE',
};

export class ComputerUseError extends Error {
  override name = 'ComputerUseError';
  readonly retry: 'never' | 'reobserve' | 'retry';
  readonly dispatchStatus?: 'possibly_sent';
  /** If this is 'uncertain', the cell's failure says that the action may have taken effect. */
  readonly sideEffect: 'none' | 'uncertain';

  constructor(
    readonly code: string,
    message: string,
    readonly actionSent: boolean = false,
    readonly details: { owner?: string; cause?: string } = {},
  ) {
    super(message);
    this.retry = actionSent || REOBSERVE.test(code) ? 'reobserve' : NEVER.test(code) ? 'never' : 'retry';
    this.sideEffect = actionSent ? 'uncertain' : 'none';
    if (actionSent) this.dispatchStatus = 'possibly_sent';
  }
}

export function converted(thrown: unknown): ComputerUseError {
  const { code = '', message, sideEffect, owner } = thrown as Partial<BrowserCommandError>;
  const own = CODES[code] ?? (UNCHANGED.test(code) ? code : 'INTERNAL');
  return new ComputerUseError(own, String(message), sideEffect === 'uncertain', {
    owner,
    cause: own === code ? undefined : code,
  });
}

/** A desktop tool's reply, with its screenshot decoded. */
export interface Reply<T> extends Omit<DesktopReply, 'value'> {
  value: T;
  image?: Buffer;
}

/**
 * Calls a desktop tool. With `show`, the runner adds any screenshot and its frame id to the result.
 */
export async function tool<T = unknown>(name: string, args: unknown, show: boolean = false): Promise<Reply<T>> {
  const [reply, data] = await exchange<Reply<T>>('computer.tool', { name, arguments: args, show }).catch((thrown) => {
    throw converted(thrown);
  });
  if (!data) return reply;
  const image = bufferOf(data);
  screenshots.add(image);
  return { ...reply, image };
}

export async function screenshot(name: string, args: object, options?: { emit?: boolean }): Promise<Uint8Array> {
  const { value: remark, image } = await tool<string>(name, args, options?.emit !== false);
  if (remark && options?.emit !== false) console.log(remark);
  return image as Uint8Array;
}

/**
 * Converts a position to a tool's target. A number is an element's index, and a string a cell's address.
 * [x, y] is a point in a screenshot of the application or, with type 'screen', of the whole screen.
 */
export function targetOf(at: unknown, type: 'coordinate' | 'screen' = 'coordinate'): object {
  if (typeof at === 'number' && type !== 'screen') return { type: 'element', index: at };
  if (typeof at === 'string' && type !== 'screen') return { type: 'cell', address: at };
  if (Array.isArray(at) && at.length === 2 && at.every(Number.isFinite)) return { type, x: at[0], y: at[1] };
  const wanted = type === 'screen' ? '[x, y]' : "an element's index, a cell's address, or [x, y]";
  throw new ComputerUseError(
    'INTERNAL',
    `nothing was sent: the place must be ${wanted}, not ${Array.isArray(at) ? 'that list' : typeof at}`,
  );
}
