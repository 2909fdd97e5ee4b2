// A frozen `process` object that reveals only the host's platform and architecture.
import { native, setup } from '../host.ts';
import { now, timers } from './timers.ts';

let process: object | undefined;

function hrtime([seconds, nanoseconds]: [number, number] = [0, 0]): [number, number] {
  const elapsed = Math.round(now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

const started = now();

export function getProcess(): object {
  process ??= Object.freeze({
    arch: setup.arch,
    platform: setup.platform,
    argv: Object.freeze(['wheelhouse']),
    execArgv: Object.freeze([]),
    execPath: 'wheelhouse',
    pid: 1,
    env: Object.freeze({ ZCODE_PLUGIN_ROOT: setup.pluginRoot }),
    release: Object.freeze({ name: 'wheelhouse' }),
    version: setup.version,
    versions: Object.freeze({ wheelhouse: setup.version }),
    cwd: (): string => setup.cwd,
    hrtime: Object.assign(hrtime, { bigint: (): bigint => BigInt(Math.round(now() * 1e6)) }),
    uptime: (): number => (now() - started) / 1000,
    nextTick: (callback: (...args: unknown[]) => unknown, ...args: unknown[]): void =>
      timers.queueMicrotask(() => callback(...args)),
    memoryUsage: (): object => JSON.parse(native('usage')).memory,
    resourceUsage: (): object => JSON.parse(native('usage')).resources,
  });
  return process;
}
