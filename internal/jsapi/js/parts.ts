// Loads the parts of the program that most cells do not need. Each file in ./parts is bundled by itself,
// and reaches the rest of the program only through core.ts.
import * as core from './core.ts';
import { native } from './host.ts';

interface Parts {
  abort: typeof import('./parts/abort.ts');
  aria: typeof import('./parts/aria.ts');
  assert: typeof import('./parts/assert.ts');
  computer: typeof import('./parts/computer.ts');
  contexts: typeof import('./parts/contexts.ts');
  devtools: typeof import('./parts/devtools.ts');
  expect: typeof import('./parts/expect.ts');
  fs: typeof import('./parts/fs.ts');
  handlers: typeof import('./parts/handlers.ts');
  handles: typeof import('./parts/handles.ts');
  intl: typeof import('./parts/intl.ts');
  requests: typeof import('./parts/requests.ts');
  workers: typeof import('./parts/workers.ts');
  workspace: typeof import('./parts/workspace.ts');
}

type Definition = (require: () => object, module: { exports: object }) => void;

const loaded = new Map<string, object>();
let lastDefinition: Definition | undefined;

// A part's bundle calls this function with its code.
Object.defineProperty(globalThis, Symbol.for('wheelhouse.part'), {
  value: (definition: Definition): void => {
    lastDefinition = definition;
  },
});

export function part<Name extends keyof Parts>(name: Name): Parts[Name] {
  if (!loaded.has(name)) {
    const module = { exports: {} };
    native('load', name);
    lastDefinition?.(() => core, module);
    loaded.set(name, module.exports);
  }
  return loaded.get(name) as Parts[Name];
}
