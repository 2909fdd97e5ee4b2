// Runs at the start of every document, in the page's main world. It forwards what our isolated
// world cannot see: ElementInternals, timers and clipboard writes.

import { watchWrites } from './clipboard-writes.ts';
import { exposeInternals } from './element-internals-main.ts';
import { watchTimers } from './timers.ts';

exposeInternals();
watchTimers();
watchWrites();
