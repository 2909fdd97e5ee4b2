// The service worker. It keeps the connection to the runner, and handles the popup's messages.
import { type Command, detach, detachAll, driven, listen, perform, relayTo } from './relay.ts';
import { loadWishes, type Order, offer, type View, type Wishes, wish, wishes } from './wishes.ts';

/** Mirrors protocolVersion in gate.go. */
const VERSION = 1;

let socket: WebSocket | undefined;
let dialling = false;
let request = '';
let badged: number[] = [];

const state = (): object => ({ taken: wishes.taken, cutOff: wishes.cutOff, note: wishes.note });

async function proof(secret: string, side: string, nonce: string): Promise<string> {
  const bytes = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey('raw', bytes(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  const mac = new Uint8Array(await crypto.subtle.sign('HMAC', key, bytes(`${side} ${nonce}`)));
  return [...mac].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

function next(from: WebSocket, event: 'open' | 'message'): Promise<MessageEvent> {
  return new Promise((resolve, reject) => {
    from.addEventListener(event, resolve as EventListener, { once: true });
    from.addEventListener('close', reject, { once: true });
    setTimeout(reject, 5000);
  });
}

/**
 * Connects to the runner. No command is accepted until the runner has proved that it knows this
 * copy's pairing secret.
 */
async function dial(): Promise<void> {
  const { port, secret } = await (await fetch('pairing.json')).json();
  await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', signal: AbortSignal.timeout(2000) });
  const candidate = new WebSocket(`ws://127.0.0.1:${port}/`);
  try {
    const nonce = crypto.randomUUID();
    await next(candidate, 'open');
    candidate.send(JSON.stringify({ version: VERSION, nonce }));
    const theirs = JSON.parse((await next(candidate, 'message')).data);
    const [expected, ours] = await Promise.all([
      proof(secret, 'runner', nonce),
      proof(secret, 'extension', theirs.nonce),
    ]);
    if (theirs.proof !== expected || !wishes.paired) throw new Error('not paired');
    candidate.send(JSON.stringify({ version: VERSION, proof: ours, state: state() }));
  } catch (error) {
    candidate.close();
    throw error;
  }
  socket = candidate;
  const send = (message: object): void => candidate.send(JSON.stringify(message));
  candidate.onmessage = ({ data }) => {
    const message: Command & { reset?: true; request?: string } = JSON.parse(data);
    if (message.reset) {
      void detachAll();
      relayTo(send);
    } else if (message.request !== undefined) {
      request = message.request;
      badge();
    } else perform(message);
  };
  candidate.onclose = () => socket === candidate && hangUp();
}

function hangUp(): void {
  socket?.close();
  [socket, request] = [undefined, ''];
  relayTo(() => undefined);
  void detachAll();
  badge();
}

async function pulse(): Promise<void> {
  if (socket || dialling || !wishes.paired) return;
  dialling = true;
  await dial().catch(() => undefined); // no runner needs it now
  dialling = false;
}

function badge(): void {
  const ignore = (): void => undefined; // the tab has closed
  const general = wishes.cutOff ? 'off' : wishes.taken ? 'you' : request ? '!' : '';
  void chrome.action.setBadgeText({ text: general });
  void chrome.action.setBadgeBackgroundColor({ color: general ? '#b45309' : '#177245' });
  for (const tabId of new Set([...badged, ...driven()]))
    chrome.action
      .setBadgeText({ tabId, text: (!general && driven().includes(tabId) ? 'on' : null) as string })
      .catch(ignore);
  badged = driven();
}

async function follow(changes: Partial<Wishes>): Promise<void> {
  const ends = changes.cutOff || changes.paired === false;
  const saved = wish(ends ? { ...changes, taken: false, offered: [] } : changes);
  socket?.send(JSON.stringify({ state: state() }));
  if (ends) await detachAll();
  if (!wishes.paired) hangUp();
  badge();
  await saved;
  await keepPulse();
}

async function keepPulse(): Promise<void> {
  const reasons = [chrome.offscreen.Reason.WORKERS];
  const justification = 'Wakes the service worker, to connect to wheelhouse on this computer';
  const done = wishes.paired
    ? chrome.offscreen.createDocument({ url: 'pulse.html', reasons, justification })
    : chrome.offscreen.closeDocument();
  await done.catch(() => undefined); // it is so already
}

const ready = loadWishes().then(detachAll).then(keepPulse).then(badge);

async function obey(order: Order): Promise<View> {
  await ready;
  if (order.do === 'wish') await follow(order.changes);
  if (order.do === 'offer')
    await Promise.all([offer(order.tabId, order.offered), order.offered || detach(order.tabId)]);
  void pulse();
  return { wishes, connected: Boolean(socket), request, driven: driven() };
}

listen(badge, () => void follow({ cutOff: true }));
chrome.runtime.onMessage.addListener((order: Order, _, answer) => {
  obey(order).then(answer);
  return true;
});
chrome.runtime.onStartup.addListener(() => undefined); // so that the browser starts it
chrome.tabs.onRemoved.addListener(async (tabId) => {
  await ready;
  if (wishes.offered.includes(tabId)) await offer(tabId, false);
});
// Chrome gives a discarded tab a new id.
chrome.tabs.onReplaced.addListener(async (added, removed) => {
  await ready;
  if (wishes.offered.includes(removed)) await Promise.all([offer(added, true), offer(removed, false)]);
});
chrome.tabs.onUpdated.addListener((tabId) => driven().includes(tabId) && badge()); // a navigation clears a tab's badge
