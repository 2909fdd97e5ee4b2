// The service worker. It keeps the connection to the runner, and handles the popup's messages.
import { PROTOCOL_VERSION } from './constants.gen.ts';
import { answerSite, askedSites, refuseAllSites } from './logins.ts';
import { attachedTabs, type Command, detach, detachAll, listen, perform, relayTo } from './relay.ts';
import {
  loadSettings,
  type Settings,
  saveSettings,
  setOffered,
  settings,
  type WorkerMessage,
  type WorkerStatus,
} from './settings.ts';

let socket: WebSocket | undefined;
let connecting = false;
let request = '';
let badged: number[] = [];

const state = (): object => ({ taken: settings.taken, cutOff: settings.cutOff, note: settings.note });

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
async function connect(): Promise<void> {
  const { port, secret } = await (await fetch('pairing.json')).json();
  await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', signal: AbortSignal.timeout(2000) });
  const candidate = new WebSocket(`ws://127.0.0.1:${port}/`);
  try {
    const nonce = crypto.randomUUID();
    await next(candidate, 'open');
    candidate.send(JSON.stringify({ version: PROTOCOL_VERSION, nonce }));
    const theirs = JSON.parse((await next(candidate, 'message')).data);
    const [expected, ours] = await Promise.all([
      proof(secret, 'runner', nonce),
      proof(secret, 'extension', theirs.nonce),
    ]);
    if (theirs.proof !== expected || !settings.paired) throw new Error('not paired');
    candidate.send(JSON.stringify({ version: PROTOCOL_VERSION, proof: ours, state: state() }));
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
      refuseAllSites();
      relayTo(send);
    } else if (message.request !== undefined) {
      request = message.request;
      updateBadge();
    } else perform(message);
  };
  candidate.onclose = () => socket === candidate && disconnect();
}

function disconnect(): void {
  socket?.close();
  [socket, request] = [undefined, ''];
  relayTo(() => undefined);
  refuseAllSites();
  void detachAll();
  updateBadge();
}

async function connectIfNeeded(): Promise<void> {
  if (socket || connecting || !settings.paired) return;
  connecting = true;
  await connect().catch(() => undefined); // no runner needs it now
  connecting = false;
}

function updateBadge(): void {
  const ignore = (): void => undefined; // the tab has closed
  const general = settings.cutOff ? 'off' : settings.taken ? 'you' : request || askedSites().length > 0 ? '!' : '';
  void chrome.action.setBadgeText({ text: general });
  void chrome.action.setBadgeBackgroundColor({ color: general ? '#b45309' : '#177245' });
  for (const tabId of new Set([...badged, ...attachedTabs()]))
    chrome.action
      .setBadgeText({ tabId, text: (!general && attachedTabs().includes(tabId) ? 'on' : null) as string })
      .catch(ignore);
  badged = attachedTabs();
}

async function applySettings(changes: Partial<Settings>): Promise<void> {
  const ends = changes.cutOff || changes.paired === false;
  const saved = saveSettings(ends ? { ...changes, taken: false, offered: [] } : changes);
  socket?.send(JSON.stringify({ state: state() }));
  if (ends) refuseAllSites();
  if (ends) await detachAll();
  if (!settings.paired) disconnect();
  updateBadge();
  await saved;
  await updateOffscreenDocument();
}

async function updateOffscreenDocument(): Promise<void> {
  const reasons = [chrome.offscreen.Reason.WORKERS];
  const justification = 'Wakes the service worker, to connect to wheelhouse on this computer';
  const done = settings.paired
    ? chrome.offscreen.createDocument({ url: 'pulse.html', reasons, justification })
    : chrome.offscreen.closeDocument();
  await done.catch(() => undefined); // it is so already
}

const ready = loadSettings().then(detachAll).then(updateOffscreenDocument).then(updateBadge);

async function handleMessage(message: WorkerMessage): Promise<WorkerStatus> {
  await ready;
  if (message.do === 'wish') await applySettings(message.changes);
  if (message.do === 'offer')
    await Promise.all([setOffered(message.tabId, message.offered), message.offered || detach(message.tabId)]);
  if (message.do === 'login') answerSite(message.site, message.isAllowed);
  void connectIfNeeded();
  return { wishes: settings, connected: Boolean(socket), request, driven: attachedTabs(), askedSites: askedSites() };
}

listen(updateBadge, () => void applySettings({ cutOff: true }));
chrome.runtime.onMessage.addListener((message: WorkerMessage, _, answer) => {
  handleMessage(message).then(answer);
  return true;
});
chrome.runtime.onStartup.addListener(() => undefined); // so that the browser starts it
chrome.tabs.onRemoved.addListener(async (tabId) => {
  await ready;
  if (settings.offered.includes(tabId)) await setOffered(tabId, false);
});
// Chrome gives a discarded tab a new id.
chrome.tabs.onReplaced.addListener(async (added, removed) => {
  await ready;
  if (settings.offered.includes(removed)) await Promise.all([setOffered(added, true), setOffered(removed, false)]);
});
chrome.tabs.onUpdated.addListener((tabId) => attachedTabs().includes(tabId) && updateBadge()); // a navigation clears a tab's badge
