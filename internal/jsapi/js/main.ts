// The entry point of the program that runs before every cell. It defines the cell's globals, and
// implements the JavaScript side of the contract in jsvm/worker/engine.go.

import { agent, currentBrowser, currentTab } from './browser/agent.ts';
import { dispatchEvent } from './browser/dispatch.ts';
import { removeUnavailableMembers } from './browser/expose.ts';
import { native, parse, settle, setup, stringify } from './host.ts';
import { part } from './parts.ts';
import { Buffer } from './platform/buffer.ts';
import { atob, btoa, TextDecoder, TextEncoder } from './platform/bytes.ts';
import { structuredClone } from './platform/clone.ts';
import { installIntl } from './platform/intl.ts';
import { importModule, moduleSource, require, resolveModule } from './platform/modules.ts';
import { getProcess } from './platform/process.ts';
import { endCellTimers, fireTimer, timers } from './platform/timers.ts';
import { URL, URLSearchParams } from './platform/url.ts';
import { console, emitValue, makeNodeRepl } from './repl.ts';
import { secret } from './secret.ts';
import { getStore, saveStore, setStore } from './store.ts';
import {
  awaited,
  failureOf,
  noteRejection,
  reportLateRejections,
  reportUnawaited,
  takeInterruptedLine,
  takeOutOfMemory,
  withSoftFailures,
} from './tracking.ts';
import type { Failure } from './types.gen.ts';

/**
 * Defines a global whose value is created on first use. A cell can still declare or assign the
 * name.
 */
function lazily(name: string, make: () => unknown): void {
  const fix = (value: unknown): unknown => {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    return value;
  };
  Object.defineProperty(globalThis, name, { configurable: true, get: () => fix(make()), set: fix });
}

const platform = { atob, btoa, Buffer, structuredClone, TextDecoder, TextEncoder, URL, URLSearchParams };
Object.assign(globalThis, platform, timers, { agent, console, global: globalThis, importModule });
Object.assign(globalThis, { require: (name: unknown): object => require(name) });
Object.defineProperty(globalThis, 'store', { configurable: true, get: getStore, set: setStore });
lazily('nodeRepl', makeNodeRepl);
lazily('process', getProcess);
lazily('secret', () => secret);
lazily('browser', currentBrowser);
lazily('tab', currentTab);
lazily('page', () => currentTab().playwright);
lazily('expect', () => part('expect').expect);
lazily('devices', () => part('contexts').devices);
lazily('AbortController', () => part('abort').AbortController);
lazily('AbortSignal', () => part('abort').AbortSignal);
installIntl();

/** Advice for a ReferenceError, by the name that was not defined. The first match wins. */
const ABSENT: Array<[RegExp, string]> = [
  [
    /^(document|window|location|localStorage|sessionStorage|navigator)$/,
    'The cell does not run in the page: use page.evaluate(() => ...)',
  ],
  [
    /^(fetch|XMLHttpRequest|WebSocket)$/,
    'A cell has no network of its own: use page.goto(url), page.request.get(url), or fetch inside page.evaluate()',
  ],
  [/^assert$/, "Use expect, or import it first: const assert = require('node:assert')"],
  [
    /^(chromium|request|test)$/,
    'The browser is running already: use the globals page, browser and expect, and page.request',
  ],
  [/^context$/, 'Use page.context()'],
  [/^(fs|path)$/, "Import it first, as in const fs = require('node:fs')"],
  [/./, "Variables do not outlast their cell: keep what you need in store, as in store.name = 'value'"],
];

const MANAGED =
  'The managed policy has nothing that runs script, changes requests or reads a login, such as evaluate, route, clock, request or cookies. Use locators, expect, look() and markdown()';

const NOT_OURS =
  "If that was newContext, request, a method for cookies, storage or permissions, downloadMedia, or a download's path() or saveAs(), those exist only in wheelhouse's own browsers";

// Matches a function whose first parameter is page, which is how other tools take their code.
const TAKES_PAGE = /^(async\s*)?(function\b[^(]*)?[({\s]*page\b/;
const NOT_CALLED = 'That function was not called. Send only its body: page is a global.';

/** Matches the error of calling a method that was removed, or a method of a property that was. */
const ABSENT_MEMBER =
  /not a function|property '(get|post|put|patch|delete|head|fetch|install|set\w+|pauseAt|runFor|fastForward|start\w+|getItem|items)' of undefined/;

function explained(failure: Failure): Failure {
  const isAbsent = failure.name === 'TypeError' && ABSENT_MEMBER.test(failure.message);
  const browsers = Object.values(setup.browsers);
  if (isAbsent && !browsers.flat().includes('script')) return { ...failure, message: `${failure.message}. ${MANAGED}` };
  if (isAbsent && browsers.some((has) => !has.includes('cookies')))
    return { ...failure, message: `${failure.message}. ${NOT_OURS}` };
  const name = failure.name === 'ReferenceError' && /^'?([\w$]+)'? is not defined$/.exec(failure.message)?.[1];
  return name
    ? { ...failure, message: `${name} is not defined. ${ABSENT.find(([pattern]) => pattern.test(name))?.[1]}` }
    : failure;
}

let failure: Failure | undefined;

async function watch(promise: Promise<unknown>, boxed: boolean): Promise<void> {
  try {
    const result = await promise;
    const value = await (boxed ? (result as { value: unknown }).value : result);
    emitValue(value);
    if (typeof value === 'function' && TAKES_PAGE.test(String(value))) console.log(NOT_CALLED);
  } catch (thrown) {
    failure = { message: 'the cell threw a value that cannot be shown' };
    failure = explained(failureOf(thrown));
  } finally {
    native('settled');
  }
}

/**
 * Fails the cell if one of its callbacks ran out of memory, since the cell may be waiting for it.
 */
function heapFull(): void {
  const thrown = takeOutOfMemory();
  if (!thrown) return;
  failure ??= failureOf(thrown);
  native('settled');
}

function finish(stopped: boolean): string {
  const interruptedAt = takeInterruptedLine();
  endCellTimers();
  failure = withSoftFailures(failure);
  reportUnawaited(stopped ? 'stopped' : failure ? 'failed' : 'finished');
  const unsaved = saveStore();
  if (failure && unsaved) failure.message += `\nAlso, ${unsaved.message}`;
  const stoppedAt = interruptedAt ? { message: '', line: interruptedAt } : awaited();
  const outcome = stopped ? stoppedAt : (failure ?? unsaved);
  return outcome ? stringify(outcome) : '';
}

const handlers: Record<string, (...args: never[]) => unknown> = {
  begin(json: string): void {
    Object.assign(setup, parse(json));
    removeUnavailableMembers(Object.values(setup.browsers));
  },
  watch: (promise: Promise<unknown>, boxed: boolean): void => void watch(promise, boxed).catch(() => undefined),
  reply: settle,
  event: (_: string, json: string): void => dispatchEvent(parse(json)),
  resolve: resolveModule,
  module: moduleSource,
  idle: reportLateRejections,
  timer: fireTimer,
  heapFull,
  finish,
};

Object.assign(globalThis, {
  __dispatch: (what: string, ...args: never[]): unknown => handlers[what]?.(...args),
  __rejection: noteRejection,
});
