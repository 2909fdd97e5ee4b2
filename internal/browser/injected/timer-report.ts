// The events through which settle.ts, in our isolated world, asks timers.ts, in the main world,
// about the page's timers. Both are dispatched on the window, so the reply arrives before
// dispatchEvent returns.

export const QUERY_EVENT = 'wheelhouse-timers-ask';
export const ANSWER_EVENT = 'wheelhouse-timers-answer';

/** A timer that is longer than this is never waited for. */
export const LONG_TIMER_MS = 3000;

/** The answer's detail is these numbers, joined by commas. Timers that keep repeating are left out. */
export type TimerReport = [shortestPendingDelay: number, msSinceLastFired: number];
