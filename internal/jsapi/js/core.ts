// All that the parts in ./parts may use of the main program.
export { decode, encode } from '../../browser/injected/codec.ts';
export { requireString, requireType, timeoutOf } from './arguments.ts';
export { currentBrowser, currentTab } from './browser/agent.ts';
export { chainOf, isBuilder, queryOf } from './browser/builders.ts';
export { contextOf, scopeOf } from './browser/context.ts';
export { disposable } from './browser/disposable.ts';
export { Emitter, Listenable, waitOn } from './browser/events.ts';
export { expose, sendCommand, setBrowserOf } from './browser/expose.ts';
export { frameOf } from './browser/frame.ts';
export { Locator } from './browser/locator.ts';
export { patternOf, urlTest } from './browser/matching.ts';
export { joinHeaders, Request, requestOf } from './browser/network.ts';
export { Page } from './browser/page.ts';
export { evaluate, handleEncoders, runScript, shotOf } from './browser/page-operations.ts';
export { linkOf } from './browser/tab.ts';
export { unsupportedStub } from './browser/unsupported.ts';
export {
  BrowserCommandError,
  call,
  callSync,
  exchange,
  exchangeSync,
  native,
  parse,
  post,
  setup,
  stringify,
  TimeoutError,
} from './host.ts';
export { part } from './parts.ts';
export { Buffer, bufferOf } from './platform/buffer.ts';
export { bytesOf, TextDecoder, toBase64 } from './platform/bytes.ts';
export { require as requireModule } from './platform/modules.ts';
export { fileURLToPath, path } from './platform/path.ts';
export { beginHandlerWork, now, sleep, timers } from './platform/timers.ts';
export { URL, URLSearchParams } from './platform/url.ts';
export { console, printOnce, screenshots } from './repl.ts';
export { Secret } from './secret.ts';
export { failLater, reportUncaught, track } from './tracking.ts';
