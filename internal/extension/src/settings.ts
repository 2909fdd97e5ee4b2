// The user's settings. They are kept in chrome.storage, since Chrome can stop a service worker at
// any time.

export const settings = {
  paired: false,
  history: false,
  cutOff: false,
  taken: false,
  note: '',
  /** The ids of the tabs that the agent may list and claim. */
  offered: [] as number[],
};

export type Settings = typeof settings;

export async function loadSettings(): Promise<void> {
  Object.assign(settings, await chrome.storage.local.get(), await chrome.storage.session.get());
}

/**
 * Changes and saves settings. Tab ids are meaningless after Chrome closes, so they go in session
 * storage, with the takeover state.
 */
export async function saveSettings(changes: Partial<Settings>): Promise<void> {
  const { paired, history, cutOff, ...rest } = Object.assign(settings, changes);
  await Promise.all([chrome.storage.local.set({ paired, history, cutOff }), chrome.storage.session.set(rest)]);
}

export function setOffered(tabId: number, offered: boolean): Promise<void> {
  return saveSettings({ offered: [...settings.offered.filter((id) => id !== tabId), ...(offered ? [tabId] : [])] });
}

/** A message to the service worker, from the popup or the offscreen document. */
export type WorkerMessage =
  | { do: 'pulse' | 'look' }
  | { do: 'wish'; changes: Partial<Settings> }
  | { do: 'login'; site: string; isAllowed: boolean }
  | { do: 'offer'; tabId: number; offered: boolean };

/** The service worker's reply to every message. */
export interface WorkerStatus {
  wishes: Settings;
  connected: boolean;
  request: string;
  driven: number[];
  /** The sites whose logins an import is waiting for. */
  askedSites: string[];
}
