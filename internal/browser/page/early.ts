// Runs at the start of every document, in our isolated world.
import { listen } from './listeners.ts';
import { watchSecrets } from './secrets.ts';

listen();
watchSecrets();
