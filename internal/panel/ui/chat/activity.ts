// Decides when the card may poll: while it is on screen, and it or its session has been used lately.
// A chat keeps its old cards, and each would otherwise poll for ever.

const IDLE_MS = 5 * 60_000;

/** Fires "change" when the card is hidden or shown, becomes idle, or is used again. */
export const activity: EventTarget = new EventTarget();
export let isIdle = false;
let isInView = false;
let hasEnded = false;
let idleTimer: number | undefined;

const announce = (): unknown => activity.dispatchEvent(new Event('change'));
const isActive = (): boolean => isInView && !document.hidden && !isIdle && !hasEnded;

function setIdle(idle: boolean): void {
  if (idle === isIdle) return;
  isIdle = idle;
  announce();
}

export function noteUse(): void {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => setIdle(true), IDLE_MS);
  setIdle(false);
}

export function stopPolling(): void {
  hasEnded = true;
}

/** Resolves once the card may poll. It rejects if the signal aborts first. */
export async function whenActive(signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  while (!isActive()) {
    const waiting = new AbortController();
    await new Promise((resolve) => {
      activity.addEventListener('change', resolve, { signal: waiting.signal });
      signal?.addEventListener('abort', resolve, { signal: waiting.signal });
    });
    waiting.abort();
    signal?.throwIfAborted();
  }
}

export function watchActivity(): void {
  // An observer with no root sees the scrolling of the chat around the frame too.
  new IntersectionObserver((entries) => {
    isInView = entries.at(-1)?.isIntersecting ?? false;
    announce();
  }).observe(document.documentElement);
  document.addEventListener('visibilitychange', announce);
  for (const type of ['pointerdown', 'pointermove', 'keydown', 'input', 'wheel'])
    addEventListener(type, () => isIdle || noteUse(), { capture: true, passive: true });
  noteUse();
}
