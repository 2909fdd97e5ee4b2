// What the person has decided. It is in the browser's storage, since a service worker can be stopped at any time.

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

/** The ids of tabs mean nothing after the browser has closed, so those are not kept for longer. */
export async function wish(changes: Partial<Wishes>): Promise<void> {
  const { paired, history, cutOff, ...rest } = Object.assign(wishes, changes);
  await Promise.all([chrome.storage.local.set({ paired, history, cutOff }), chrome.storage.session.set(rest)]);
}

export function offer(tabId: number, offered: boolean): Promise<void> {
  return wish({ offered: [...wishes.offered.filter((id) => id !== tabId), ...(offered ? [tabId] : [])] });
}

/** What the popup asks of the service worker. */
export type Order =
  | { do: 'pulse' | 'look' }
  | { do: 'wish'; changes: Partial<Wishes> }
  | { do: 'offer'; tabId: number; offered: boolean };

/** Its answer. */
export interface View {
  wishes: Wishes;
  connected: boolean;
  request: string;
  driven: number[];
}
