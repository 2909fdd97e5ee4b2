// What holds need in a browser's tab: they outlast its reload, and its other tabs can ask about them.
import { sleep } from './dom.ts';
import { type Held, held, heldSessions, releaseHolds } from './holds.ts';

// Holds are in sessionStorage only while the page reloads. A tab that is opened from this one gets a
// copy of that storage, and must not get control with it.
const saved: Array<[string, Held]> = JSON.parse(sessionStorage.getItem('holds') ?? '[]');
for (const [session, entry] of saved) held.set(session, entry);
sessionStorage.removeItem('holds');
addEventListener('pagehide', () => sessionStorage.setItem('holds', JSON.stringify([...held])));
addEventListener('pageshow', () => sessionStorage.removeItem('holds'));

// The tabs of one browser share a login, so a tab that signs out speaks for the others too.
type TabMessage = { kind: 'ask' | 'release' } | { kind: 'held'; sessions: string[] };
const otherTabs = new BroadcastChannel('holds');
/** How long the other tabs have to answer. */
const ANSWER_MS = 300;
otherTabs.addEventListener('message', async ({ data }: MessageEvent<TabMessage>) => {
  const sessions = heldSessions();
  if (data.kind === 'held' || sessions.length === 0) return;
  if (data.kind === 'release') await releaseHolds();
  otherTabs.postMessage({ kind: 'held', sessions });
});

/** Returns the sessions that this browser's other tabs control. With 'release', they give those up. */
export async function askOtherTabs(kind: 'ask' | 'release'): Promise<string[]> {
  const sessions: string[] = [];
  const collect = ({ data }: MessageEvent<TabMessage>): unknown =>
    data.kind === 'held' && sessions.push(...data.sessions);
  otherTabs.addEventListener('message', collect);
  otherTabs.postMessage({ kind });
  await sleep(ANSWER_MS);
  otherTabs.removeEventListener('message', collect);
  return sessions;
}
