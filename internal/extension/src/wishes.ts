// The user's settings. They are kept in chrome.storage, since Chrome can stop a service worker at
// any time.

export const wishes = {
  paired: false,
  history: false,
  cutOff: false,
  taken: false,
  note: '',
  /** The ids of the tabs that the agent may list and claim. */
  offered: [] as number[],
};

export type Wishes = typeof wishes;

export async function loadWishes(): Promise<void> {
  Object.assign(wishes, await chrome.storage.local.get(), await chrome.storage.session.get());
}

/**
 * Changes and saves settings. Tab ids are meaningless after Chrome closes, so they go in session
 * storage, with the takeover state.
 */
export async function wish(changes: Partial<Wishes>): Promise<void> {
  const { paired, history, cutOff, ...rest } = Object.assign(wishes, changes);
  await Promise.all([chrome.storage.local.set({ paired, history, cutOff }), chrome.storage.session.set(rest)]);
}

export function offer(tabId: number, offered: boolean): Promise<void> {
  return wish({ offered: [...wishes.offered.filter((id) => id !== tabId), ...(offered ? [tabId] : [])] });
}

/** A message to the service worker, from the popup or the offscreen document. */
export type Order =
  | { do: 'pulse' | 'look' }
  | { do: 'wish'; changes: Partial<Wishes> }
  | { do: 'offer'; tabId: number; offered: boolean };

/** The service worker's reply to every message. */
export interface View {
  wishes: Wishes;
  connected: boolean;
  request: string;
  driven: number[];
}
