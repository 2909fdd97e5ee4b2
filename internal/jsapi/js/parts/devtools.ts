// page.clock, page.coverage, page.localStorage, page.sessionStorage, page.webmcp and page.profile().
import type * as API from '../../manifest/api.d.ts';
import type { Scope } from '../browser/context.ts';
import type { Link } from '../browser/link.ts';
import * as generated from '../browser/members.gen.ts';
import { call, chainOf, expose, requireString, requireType, sendCommand } from '../core.ts';

function timeOf(time: API.Time): number {
  const ms = new Date(time).getTime();
  if (Number.isNaN(ms))
    throw new TypeError(`Invalid date: ${time}. Give a Date, milliseconds since 1970, or '2030-02-03T12:00:00Z'`);
  return ms;
}

function durationOf(ticks: number | string): number {
  if (typeof ticks === 'number' && Number.isFinite(ticks)) return ticks;
  const parts = /^(\d+:){0,2}\d+$/.test(String(ticks)) ? String(ticks).split(':').map(Number) : undefined;
  if (!parts || parts.slice(1).some((amount) => amount >= 60))
    throw new TypeError(`Clock only understands numbers of milliseconds, 'mm:ss' and 'hh:mm:ss', not ${ticks}`);
  return parts.reduce((seconds, amount) => seconds * 60 + amount, 0) * 1000;
}

export class Clock implements API.Clock {
  readonly #change: (method: string, value?: number) => Promise<void>;

  constructor(scope: Scope) {
    this.#change = (method, value) => call('clock', { ...scope, method, value });
  }

  install(options?: { time?: API.Time }): Promise<void> {
    return this.#change('install', timeOf(options?.time ?? Date.now()));
  }

  setFixedTime(time: API.Time): Promise<void> {
    return this.#change('setFixedTime', timeOf(time));
  }

  setSystemTime(time: API.Time): Promise<void> {
    return this.#change('setSystemTime', timeOf(time));
  }

  pauseAt(time: API.Time): Promise<void> {
    return this.#change('pauseAt', timeOf(time));
  }

  resume(): Promise<void> {
    return this.#change('resume');
  }

  runFor(ticks: number | string): Promise<void> {
    return this.#change('runFor', durationOf(ticks));
  }

  fastForward(ticks: number | string): Promise<void> {
    return this.#change('fastForward', durationOf(ticks));
  }
}
expose(Clock, generated.Clock, 'clock');

export interface Coverage extends generated.CoverageCommands {}
export class Coverage implements API.Coverage {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  [sendCommand](name: string, params: object): Promise<unknown> {
    return this.#link.call(name, params);
  }
}
expose(Coverage, generated.Coverage, 'coverage');

export class WebStorage implements API.WebStorage {
  readonly #run: <T>(body: string, ...args: string[]) => Promise<T>;

  constructor(page: API.Page, area: 'localStorage' | 'sessionStorage') {
    this.#run = (body, ...args) => page.evaluate(`([name, value], storage = ${area}) => ${body}`, args);
  }

  items(): Promise<Array<{ name: string; value: string }>> {
    return this.#run(
      'Array.from(storage, (_, i) => ({ name: storage.key(i), value: storage.getItem(storage.key(i)) }))',
    );
  }

  getItem(name: string): Promise<string | null> {
    return this.#run('storage.getItem(name)', requireString(name, 'the name'));
  }

  setItem(name: string, value: string): Promise<void> {
    return this.#run(
      'storage.setItem(name, value)',
      requireString(name, 'the name'),
      requireString(value, 'the value'),
    );
  }

  removeItem(name: string): Promise<void> {
    return this.#run('storage.removeItem(name)', requireString(name, 'the name'));
  }

  clear(): Promise<void> {
    return this.#run('storage.clear()');
  }
}
expose(WebStorage, generated.WebStorage, 'storage');

export interface WebMCP extends generated.WebMCPCommands {}
export class WebMCP implements API.WebMCP {
  readonly #surface: object;

  constructor(surface: object) {
    this.#surface = surface;
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    const { link, frame } = chainOf(this.#surface);
    return link.call(name, { ...params, frame, timeout: link.timeout(wait) });
  }
}
expose(WebMCP, generated.WebMCP, 'webmcp');

export async function profile(link: Link, action: () => unknown, path?: string): Promise<string> {
  requireType(action, 'function', 'what to profile, as in page.profile(() => page.reload()),');
  await link.call('profile.start', { path });
  try {
    await action();
  } catch (error) {
    await link.call('profile.stop', { path }).catch(() => undefined); // the action's failure matters more
    throw error;
  }
  return link.call('profile.stop', { path });
}
