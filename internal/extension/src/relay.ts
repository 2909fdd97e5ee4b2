// Serves CDP to the runner as a browser would, but only for the tabs that the user has offered.
import { FOREIGN_FRAME_REASON } from './constants.gen.ts';
import { attachDebugger, isForeignFrameError, isStillOnWebPage } from './foreign-frames.ts';
import { allowedLogins } from './logins.ts';
import { setOffered, settings } from './settings.ts';

export interface Command {
  id: number;
  sessionId?: string;
  method: string;
  params: Record<string, unknown>;
}

type Send = (message: object) => void;

/**
 * The commands that affect only their own page. Others could reach other tabs, cookies or files.
 */
const PAGE_METHODS = [
  /^(Accessibility|CSS|Emulation|Fetch|Input|Inspector|Log|Profiler|Runtime|WebMCP)\./,
  /^DOM\.(?!setFileInputFiles|getFileInfo)/,
  /^Page\.(?!.*(Cookie|Download))/,
  /^Network\.(enable|getResponseBody|getRequestPostData|streamResourceContent)$/,
  /^Network\.(setCacheDisabled|setExtraHTTPHeaders|setBypassServiceWorker|emulateNetworkConditions)$/,
  /^Debugger\.(enable|disable|getScriptSource|setSkipAllPauses)$/,
  /^(HeapProfiler\.collectGarbage|Performance\.enable|Performance\.getMetrics|Target\.setAutoAttach)$/,
];

/**
 * The commands that are refused as soon as the user takes control, even before the runner knows.
 */
const ACTION_METHODS = /^Input\.(dispatch|insert|ime)|^Page\.(navigate|reload|setDocumentContent)/;

/**
 * The CDP session of each attached tab, and the tab of each session, including those of its frames.
 */
const sessions = new Map<number, string>();
const tabs = new Map<string, number>();
let lastSession = 0;
let send: Send = () => undefined;
let changed = (): void => undefined;

export const attachedTabs = (): number[] => [...sessions.keys()];

const targetOf = (tabId?: number): string => `tab-${tabId}`;

function infoOf({ id, title, url, pendingUrl }: chrome.tabs.Tab): object {
  return { targetId: targetOf(id), type: 'page', title, url: url || pendingUrl || '' };
}

function offeredTab(targetId: unknown): number {
  const tabId = settings.offered.find((id) => targetOf(id) === targetId);
  if (tabId === undefined) throw new Error('that tab is not offered');
  return tabId;
}

function forget(tabId: number): void {
  const sessionId = sessions.get(tabId);
  if (!sessions.delete(tabId)) return;
  for (const [id, owner] of tabs) if (owner === tabId) tabs.delete(id);
  send({ method: 'Target.detachedFromTarget', params: { sessionId } });
  changed();
}

/** The tabs whose last session was ended by another extension's frame. */
const interrupted = new Set<number>();

/** Tells the runner that Chrome has ended a tab's session, and whether another extension's frame was the cause. */
async function reportDetached(tabId: number): Promise<void> {
  const sessionId = sessions.get(tabId);
  if (sessionId === undefined) return;
  const isOpen = await isStillOnWebPage(tabId);
  if (sessions.get(tabId) !== sessionId) return;
  if (isOpen) {
    interrupted.add(tabId);
    send({ sessionId, method: 'Inspector.detached', params: { reason: FOREIGN_FRAME_REASON } });
  }
  // Chrome refuses commands as soon as a foreign frame exists, which can be before it detaches.
  await detach(tabId);
}

export async function detach(tabId: number): Promise<void> {
  forget(tabId);
  await chrome.debugger.detach({ tabId }).catch(() => undefined); // it may have closed
}

/** Detaches from every tab, including those that an earlier service worker attached to. */
export async function detachAll(): Promise<void> {
  await Promise.all([...new Set([...attachedTabs(), ...settings.offered])].map(detach));
}

async function attach(tabId: number): Promise<object> {
  const requester = send;
  if ((await chrome.tabs.get(tabId)).discarded) await chrome.tabs.reload(tabId);
  await attachDebugger(tabId, interrupted.delete(tabId));
  // If the requesting connection has closed in the meantime, nothing else would detach from the
  // tab.
  if (!settings.offered.includes(tabId) || requester !== send) {
    await detach(tabId);
    throw new Error('that tab is no longer offered');
  }
  const sessionId = `session-${++lastSession}`;
  sessions.set(tabId, sessionId);
  tabs.set(sessionId, tabId);
  changed();
  return { sessionId };
}

async function create(): Promise<object> {
  const url = 'about:blank';
  const hasWindow = (await chrome.windows.getAll({ windowTypes: ['normal'] })).length > 0;
  const tab = hasWindow
    ? await chrome.tabs.create({ url, active: false })
    : (await chrome.windows.create({ url, focused: false }))?.tabs?.[0];
  await setOffered(tab?.id as number, true);
  return { targetId: targetOf(tab?.id) };
}

async function history({
  from = 0,
  to,
  limit,
  queries,
}: {
  from?: number;
  to?: number;
  limit: number;
  queries?: string[];
}): Promise<object> {
  if (!settings.history || !(await chrome.permissions.contains({ permissions: ['history'] })))
    throw new Error("the user has not granted their history. They can, in the extension's popup");
  const searches = (queries?.length ? queries : ['']).map((text) =>
    chrome.history.search({ text, startTime: from, endTime: to, maxResults: limit }),
  );
  const found = new Map((await Promise.all(searches)).flat().map((item) => [item.url, item]));
  const newest = [...found.values()].sort((a, b) => (b.lastVisitTime ?? 0) - (a.lastVisitTime ?? 0)).slice(0, limit);
  return {
    visits: newest.map(({ url, title, lastVisitTime }) => ({
      url,
      title,
      dateVisited: new Date(lastVisitTime ?? 0).toISOString(),
    })),
  };
}

async function toBrowser({ method, params }: Command): Promise<unknown> {
  switch (method) {
    case 'Browser.getVersion':
      return { product: /Chrome\/\S+/.exec(navigator.userAgent)?.[0] };
    case 'Target.setDiscoverTargets':
      return {};
    case 'Target.detachFromTarget':
      return detach(tabs.get(params.sessionId as string) ?? -1);
    case 'Target.getTargetInfo':
      return { targetInfo: infoOf(await chrome.tabs.get(offeredTab(params.targetId))) };
  }
  if (settings.cutOff)
    throw new Error('the user has cut the agent off from their browser. Do not go on in another: tell them');
  if (settings.taken) throw new Error('a person has control of it');
  switch (method) {
    case 'Target.getTargets':
      return {
        targetInfos: (await chrome.tabs.query({}))
          .filter(({ id }) => settings.offered.includes(id as number))
          .map(infoOf),
      };
    case 'Target.createTarget':
      return create();
    case 'Target.attachToTarget':
      await acceptPopup(params.targetId as string);
      return attach(offeredTab(params.targetId));
    case 'Target.closeTarget':
      if (!sessions.has(offeredTab(params.targetId))) throw new Error('that tab has not been claimed');
      return chrome.tabs.remove(offeredTab(params.targetId));
    case 'Wheelhouse.history':
      return history(params as Parameters<typeof history>[0]);
    case 'Wheelhouse.logins':
      return allowedLogins(params.sites as string[], changed);
  }
  throw new Error(`the extension does not pass ${method}`);
}

function toPage({ sessionId = '', method, params }: Command): Promise<unknown> {
  const tabId = tabs.get(sessionId);
  if (tabId === undefined) return Promise.reject(new Error('Session with given id not found'));
  if (!PAGE_METHODS.some((pattern) => pattern.test(method)))
    return Promise.reject(new Error(`the extension does not pass ${method}`));
  if (settings.taken && ACTION_METHODS.test(method) && !/^(mouseReleased|keyUp|dragCancel)$/.test(`${params?.type}`))
    return Promise.reject(new Error('a person has control of it'));
  return chrome.debugger.sendCommand(
    sessions.get(tabId) === sessionId ? { tabId } : { tabId, sessionId },
    method,
    params,
  );
}

/**
 * Converts an error to a CDP error. chrome.debugger puts CDP's own errors in the message, as JSON.
 */
function refusal({ message }: Error): object {
  try {
    return { message: '', ...JSON.parse(message) };
  } catch {
    return { message };
  }
}

/**
 * chrome.debugger can deliver events before the responses that preceded them. These frame events
 * are held back until any pending Page.getFrameTree has been answered.
 */
const FRAME_EVENTS = /^Runtime\.|^Page\.(lifecycleEvent|frame(Navigated|Attached|Detached)|navigatedWithinDocument)$/;
const awaitingTree = new Map<string, { asked: number; events: object[] }>();

function holdEvents(sessionId: string, answered: Promise<unknown>): void {
  const held = awaitingTree.get(sessionId) ?? { asked: 0, events: [] };
  held.asked++;
  awaitingTree.set(sessionId, held);
  void answered.then(() => {
    if (--held.asked > 0) return;
    awaitingTree.delete(sessionId);
    for (const event of held.events) send(event);
  });
}

/**
 * Runs a command and sends its response. Page commands are forwarded synchronously, to keep their
 * order.
 */
export function perform(command: Command): void {
  const [{ id }, reply] = [command, send];
  const answered = (command.sessionId ? toPage(command) : toBrowser(command)).then(
    (result) => reply === send && reply({ id, result: result ?? {} }),
    async (error) => {
      // Commands fail before Chrome reports the detach, but the runner must get the detach first.
      const hasEnded =
        /^(Detached while|Debugger is not attached|No tab with)/.test(error.message) || isForeignFrameError(error);
      if (hasEnded && command.sessionId) await reportDetached(tabs.get(command.sessionId) ?? -1);
      if (reply === send) reply({ id, error: refusal(error) });
    },
  );
  if (command.method === 'Page.getFrameTree') holdEvents(command.sessionId ?? '', answered);
}

/** Sends all later messages through `to`. Responses to earlier commands are dropped. */
export function relayTo(to: Send): void {
  send = (message) => to(message);
}

/** The ids of the last two active tabs in each window. */
const fronts = new Map<number, number[]>();

/**
 * Chrome activates a new popup. This switches back to the user's tab, unless that was the popup's
 * opener.
 */
async function uncover(popup: number, opener: number): Promise<void> {
  const { active, windowId } = await chrome.tabs.get(popup);
  const covered = fronts.get(windowId)?.findLast((id) => id !== popup);
  if (active && covered !== undefined && covered !== opener) await chrome.tabs.update(covered, { active: true });
}

/**
 * New popups of attached tabs, with their openers. The runner attaches only to those that the agent
 * opened; the others are the user's.
 */
const popups = new Map<string, [popup: number, opener: number]>();

async function acceptPopup(targetId: string): Promise<void> {
  const pair = popups.get(targetId);
  if (!pair || !popups.delete(targetId)) return;
  uncover(...pair).catch(() => undefined); // one of them has closed
  await setOffered(pair[0], true);
}

function noteFront({ tabId, windowId }: { tabId: number; windowId: number }): void {
  fronts.set(windowId, [...(fronts.get(windowId) ?? []), tabId].slice(-2));
}

/**
 * Adds the Chrome listeners. `cancelled` is called when the user presses Cancel in Chrome's
 * debugging bar.
 */
export function listen(onChange: () => void, cancelled: () => void): void {
  changed = onChange;
  chrome.tabs.onActivated.addListener(noteFront);
  chrome.tabs.onRemoved.addListener((tabId) => interrupted.delete(tabId));
  chrome.windows.onRemoved.addListener((windowId) => fronts.delete(windowId));
  void chrome.tabs.query({ active: true }).then((all) => {
    for (const { id = -1, windowId } of all) noteFront({ tabId: id, windowId });
  });
  chrome.debugger.onEvent.addListener(({ tabId = -1, sessionId }, method, params) => {
    const child = (params as { sessionId?: string } | undefined)?.sessionId as string;
    if (!sessions.has(tabId)) return;
    if (method === 'Target.attachedToTarget') tabs.set(child, tabId);
    if (method === 'Target.detachedFromTarget') tabs.delete(child);
    const event = { sessionId: sessionId ?? (sessions.get(tabId) as string), method, params };
    const held = FRAME_EVENTS.test(method) && awaitingTree.get(event.sessionId);
    if (held) held.events.push(event);
    else send(event);
  });
  chrome.debugger.onDetach.addListener(({ tabId = -1 }, reason) => {
    if (reason === 'canceled_by_user') {
      forget(tabId);
      cancelled();
    } else {
      void reportDetached(tabId);
    }
  });
  // A tab's openerTabId cannot identify popups: it is whichever tab was active, even for a tab that
  // the user opened.
  chrome.webNavigation.onCreatedNavigationTarget.addListener(({ sourceTabId, tabId, url }) => {
    if (!sessions.has(sourceTabId) || settings.taken) return;
    popups.set(targetOf(tabId), [tabId, sourceTabId]);
    setTimeout(() => popups.delete(targetOf(tabId)), 5000);
    send({
      method: 'Target.targetCreated',
      params: { targetInfo: { targetId: targetOf(tabId), type: 'page', url, openerId: targetOf(sourceTabId) } },
    });
  });
}
