// Tracks the cell's async calls, to report those that it did not await and to give each error the
// line of the cell that caused it.

import { post, TimeoutError } from './host.ts';
import { show } from './show.ts';
import type { Failure } from './types.gen.ts';

/** Returns the first line number in a stack trace, or 0. Only the cell's code has line numbers. */
function lineIn(stack: unknown): number {
  return Number(typeof stack === 'string' ? (/<eval>:(\d+)/.exec(stack)?.[1] ?? 0) : 0);
}

interface Running {
  name: string;
  line: number;
}

const running = new Set<Running>();
const unhandled = new Map<Promise<unknown>, unknown>();
const linesOfErrors = new WeakMap<object, number>();
let nested = false;

/**
 * Runs and tracks a call of an async API method. Calls that the method itself makes are not
 * tracked.
 */
export function track<T>(name: string, start: () => T | Promise<T>): Promise<T> {
  const line = nested ? 0 : lineIn(new Error().stack);
  const outer = nested;
  nested = true;
  const promise = new Promise<T>((resolve) => resolve(start()));
  nested = outer;
  if (line === 0) return promise;

  const call = { name, line };
  running.add(call);
  return promise.then(
    (value) => {
      running.delete(call);
      return value;
    },
    (error: unknown) => {
      running.delete(call);
      if (error instanceof TimeoutError) error.setMethod(name);
      if (error instanceof Error && !linesOfErrors.has(error)) linesOfErrors.set(error, line);
      throw error;
    },
  );
}

let hasCellEnded = false;

/** Reports the unhandled rejections of handlers, which go on after their cell has ended. */
export function reportLateRejections(): void {
  if (!hasCellEnded) return;
  reported = 0;
  for (const thrown of unhandled.values()) reportUncaught("A handler's call that was not awaited", thrown);
  unhandled.clear();
}

export function noteRejection(promise: Promise<unknown>, ...reason: unknown[]): void {
  // A failed import() makes QuickJS reject an internal promise as well, which the cell cannot
  // handle.
  if ((reason[0] as { code?: unknown } | undefined)?.code === 'MODULE_NOT_FOUND') return;
  if (reason.length > 0) unhandled.set(promise, reason[0]);
  else unhandled.delete(promise);
}

/** Matches a stack whose first frame is in a module of the workspace, and captures the file's name and the line. */
const FIRST_FRAME_IN_FILE = /^\s*at .*[\\/]([^\\/\n]+\.[cm]?js:\d+)/;

export function failureOf(thrown: unknown): Failure {
  if (!(thrown instanceof Error)) return { message: show(thrown) };
  const { code, sideEffect } = thrown as { code?: unknown; sideEffect?: unknown };
  const message = thrown instanceof TimeoutError ? thrown.explanation : String(thrown.message) || String(thrown.name);
  const place = FIRST_FRAME_IN_FILE.exec(String(thrown.stack))?.[1];
  return {
    message: place ? `${message} (in ${place})` : message,
    name: String(thrown.name),
    code: typeof code === 'string' ? code : undefined,
    line: lineIn(thrown.stack) || linesOfErrors.get(thrown),
    uncertain: sideEffect === 'uncertain',
  };
}

/** The failures of expect.soft(), which let the cell go on, and fail it at its end. */
const softFailures: Failure[] = [];
const MAX_SOFT_FAILURES_SHOWN = 10;

export function failLater(thrown: unknown): void {
  softFailures.push(failureOf(thrown));
}

/** Returns the cell's own failure with the soft ones before it, or undefined if there is none at all. */
export function withSoftFailures(own: Failure | undefined): Failure | undefined {
  if (softFailures.length === 0) return own;
  const messages = softFailures.slice(0, MAX_SOFT_FAILURES_SHOWN).map(({ message }) => message);
  const heading = `${softFailures.length} soft assertion${softFailures.length > 1 ? 's' : ''} failed:`;
  return {
    ...own,
    message: [heading, ...messages, ...(own ? [`Then the cell failed: ${own.message}`] : [])].join('\n\n'),
  };
}

let uncaughtOutOfMemory: unknown;

function isOutOfMemory(thrown: unknown): boolean {
  return thrown instanceof Error && /out of memory/.test(String(thrown.message));
}

/**
 * Returns the out-of-memory error of a timer, a listener or an unawaited promise, if there is one.
 * That error is then no longer reported as an unhandled rejection.
 */
export function takeOutOfMemory(): unknown {
  for (const [promise, thrown] of unhandled) {
    if (!isOutOfMemory(thrown)) continue;
    unhandled.delete(promise);
    uncaughtOutOfMemory ??= thrown;
  }
  return uncaughtOutOfMemory;
}

/**
 * Returns the line at which the worker interrupted the cell. QuickJS reports the interrupt as an
 * unhandled rejection, which this function removes.
 */
export function takeInterruptedLine(): number | undefined {
  for (const [promise, thrown] of unhandled) {
    if (!(thrown instanceof Error) || thrown.name !== 'InternalError' || thrown.message !== 'interrupted') continue;
    unhandled.delete(promise);
    return lineIn(thrown.stack);
  }
  return undefined;
}

const MAX_REPORTED = 5;
let reported = 0;

function report(text: string): void {
  if (++reported <= MAX_REPORTED) post('notice', text);
  else if (reported === MAX_REPORTED + 1) post('notice', 'More calls were left unawaited than are listed here.');
}

/** Reports an uncaught error as a notice in the cell's result. */
export function reportUncaught(what: string, thrown: unknown): void {
  if (isOutOfMemory(thrown)) uncaughtOutOfMemory ??= thrown;
  const { message, line } = failureOf(thrown);
  report(`${what} failed${line ? ` at line ${line}` : ''}: ${message.slice(0, 1500)}`);
}

/** Returns the name and line of the call that a stopped cell was waiting for. */
export function awaited(): Failure {
  const last = [...running].at(-1);
  return { message: '', line: last?.line, waiting: last?.name };
}

export function reportUnawaited(outcome: 'finished' | 'failed' | 'stopped'): void {
  for (const thrown of unhandled.values()) reportUncaught('A call that was not awaited', thrown);
  unhandled.clear();
  hasCellEnded = true;
  if (outcome === 'stopped') return;
  for (const { name, line } of running) {
    if (name.startsWith('route.')) continue; // a handler's work outlasts the cell
    const isWait = /\.waitFor/.test(name);
    // It is normal for a cell that throws to leave waits unfinished.
    if (isWait && outcome === 'failed') continue;
    const effect = isWait ? '' : ' It may or may not have had its effect.';
    report(
      `${name}() at line ${line} was still running when the cell ended, and was cancelled.${effect} Put await before it.`,
    );
  }
}
