// Runs at the start of every document, in the page's main world. It forwards what our isolated
// world cannot see: ElementInternals, timers and clipboard writes.
import { shareInternals } from './sharing.ts';
import { watchTimers } from './timers.ts';
import { watchWrites } from './writes.ts';

shareInternals();
watchTimers();
watchWrites();
