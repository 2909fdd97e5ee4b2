// Turns the runner's events into the objects that listeners get, and passes them on.
import { part } from '../parts.ts';
import type { EventData, MessageData, SocketEvent, WorkerData } from '../types.gen.ts';
import { CONTEXT_NAMES } from './context.ts';
import { ConsoleMessage, Dialog, Download, FileChooser, pageError, WebError } from './event-objects.ts';
import { frameOf } from './frame.ts';
import type { Link } from './link.ts';
import { requestOf, responseOf } from './network.ts';
import { linkOf } from './tab.ts';

type Reviver = (link: Link, value: never) => unknown;

const pageOf: Reviver = (link, info) => linkOf(info, link.browser).page;
const workerOf: Reviver = (link, data) => part('workers').workerOf(link, data);

/** An event with no entry has the page as its value. If its reviver returns undefined, no listener gets it. */
const REVIVERS: Record<string, Reviver> = {
  console(link, data: MessageData): unknown {
    const message = new ConsoleMessage(link, data);
    if (data.worker) part('workers').emitOnWorker(data.worker.id, 'console', message);
    return message;
  },
  dialog: (link, data) => new Dialog(link, data),
  dialogclosed: (link, data) => new Dialog(link, data),
  download: (link, data) => new Download(link, data),
  filechooser: (link, data) => new FileChooser(link, data),
  frameattached: frameOf,
  framedetached: frameOf,
  framenavigated: frameOf,
  page: pageOf,
  pageerror: pageError,
  popup: pageOf,
  request: requestOf,
  requestfailed: requestOf,
  requestfinished: requestOf,
  response: responseOf,
  serviceworker: workerOf,
  websocket: (link, event: SocketEvent) => part('workers').receiveSocketEvent(link, event),
  worker: workerOf,
  workerclose: (_, { id }: WorkerData) => part('workers').emitOnWorker(id, 'close'),
};

export function dispatchEvent({ tab, kind, value, browser, context, skipsPage }: EventData): void {
  if (kind === 'invoke') part('handlers').invoke(value as never);
  else if (kind === 'socket') part('handlers').receiveSocketNote(value as never);
  else
    emitEvent(linkOf({ id: tab, context: context === browser ? undefined : context }, browser), kind, value, skipsPage);
}

function emitEvent(link: Link, kind: string, value: unknown, skipsPage?: boolean): void {
  const revive = REVIVERS[kind];
  const event = revive ? revive(link, value as never) : link.page;
  if (event === undefined) return;
  if (kind === 'close') link.closed = true;
  const forContext = kind === 'pageerror' ? new WebError(link, event as Error, value as MessageData) : event;
  link.context.events.emit(CONTEXT_NAMES[kind] ?? kind, forContext, value);
  if (!skipsPage) link.events.emit(kind, event, value);
}
