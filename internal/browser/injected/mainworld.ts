// Runs at the start of every document, in the page's own world. It passes on what our isolated world cannot see.
import { shareInternals } from './sharing.ts';
import { watchTimers } from './timers.ts';
import { watchWrites } from './writes.ts';

shareInternals();
watchTimers();
watchWrites();
