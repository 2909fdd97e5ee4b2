// Chrome ends an extension's debugging of a tab as soon as another extension loads a frame there,
// and refuses to attach again while that frame exists. Password managers draw their menus in such
// frames. This module removes them, so that the tab can be debugged again.

const CHROMES_REFUSAL = /chrome-extension:\/\/ URL of different extension/;
const ATTACH_TRIES = 10;
const RETRY_DELAY_MS = 100;

export const isForeignFrameError = (error: Error): boolean => CHROMES_REFUSAL.test(error.message);

/**
 * Reports whether a tab that Chrome has detached from is still open on a web page. Chrome gives
 * the same reason, target_closed, for a foreign frame, a closed tab and a move to its own pages.
 */
export async function isStillOnWebPage(tabId: number): Promise<boolean> {
  const tab = await chrome.tabs.get(tabId).catch(() => undefined);
  if (!tab || tab.discarded) return false;
  return /^(https?|about):/.test(tab.pendingUrl || tab.url || '');
}

/** Runs as a content script in each frame of the tab, so it can use nothing else in this module. */
function removeForeignFramesInPage(): void {
  const removeFrom = (root: Document | ShadowRoot): void => {
    for (const element of root.querySelectorAll('*')) {
      if (element instanceof HTMLIFrameElement && element.src.startsWith('chrome-extension:')) element.remove();
      const shadowRoot = element instanceof HTMLElement && chrome.dom.openOrClosedShadowRoot(element);
      if (shadowRoot) removeFrom(shadowRoot);
    }
  };
  removeFrom(document);

  // The runner emulates focus after it attaches. In a background tab that sends focus events to
  // the active field again, and a password manager would answer them with a new frame.
  const field = document.activeElement;
  const hideRepeatedFocus = (event: Event): void => {
    if (event.target === field) event.stopImmediatePropagation();
  };
  const options = { capture: true, signal: AbortSignal.timeout(5000) };
  for (const type of ['focus', 'focusin']) window.addEventListener(type, hideRepeatedFocus, options);
}

async function removeForeignFrames(tabId: number): Promise<void> {
  const target = { tabId, allFrames: true };
  // If the script cannot run, the next attempt to attach reports that the frame is still there.
  await chrome.scripting
    .executeScript({ target, injectImmediately: true, func: removeForeignFramesInPage })
    .catch(() => undefined);
}

/**
 * Attaches the debugger to a tab, removing other extensions' frames if they are in the way.
 * `hadForeignFrame` says that such a frame ended the tab's last debugging session.
 */
export async function attachDebugger(tabId: number, hadForeignFrame: boolean): Promise<void> {
  if (hadForeignFrame) await removeForeignFrames(tabId);
  for (let tries = 0; tries < ATTACH_TRIES; tries++) {
    try {
      return await chrome.debugger.attach({ tabId }, '1.3');
    } catch (error) {
      if (!isForeignFrameError(error as Error)) throw error;
    }
    await removeForeignFrames(tabId);
    // The browser process learns of a removed frame shortly after the script has ended.
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
  }
  throw new Error(
    'another extension, such as a password manager, keeps a frame in this page, and Chrome lets no extension control such a tab. ' +
      'Ask the user to close its menu or turn it off for this site, and then claim the tab again',
  );
}
