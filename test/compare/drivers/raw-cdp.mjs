// Raw CDP over --remote-debugging-pipe, with no actionability checks or settling: what Chromium itself costs.
// A navigation ends at the load event; a click is a press and a release at a point found beforehand.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import path from 'node:path';
import { childEnv, chromiumArgs, chromiumPath, viewport } from '../env.mjs';

// Chromium's own background work, which the peers' launchers also switch off.
const quietArgs = [
  '--no-first-run',
  '--disable-extensions',
  '--disable-default-apps',
  '--disable-component-extensions-with-background-pages',
  '--disable-back-forward-cache',
  '--disable-breakpad',
  '--disable-field-trial-config',
  '--password-store=basic',
];

export default function create(dir) {
  const events = new EventEmitter(); // replies by id, events by method
  let browser, exited, sessionId;
  let nextId = 1;

  const next = async (key) => (await once(events, key, { signal: AbortSignal.timeout(60_000) }))[0];

  async function send(method, params) {
    const id = nextId++;
    browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const { result, error } = await next(String(id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  function listen(pipe) {
    let partial = '';
    pipe.setEncoding('utf8').on('data', (chunk) => {
      const parts = chunk.split('\0');
      parts[0] = partial + parts[0];
      partial = parts.pop();
      for (const message of parts.map((part) => JSON.parse(part)))
        events.emit(message.method ?? String(message.id), message);
    });
  }

  const evaluate = async (expression) =>
    (await send('Runtime.evaluate', { expression, returnByValue: true })).result.value;
  const mouse = (type, { x, y }) => send('Input.dispatchMouseEvent', { type, x, y, button: 'left', clickCount: 1 });

  return {
    async start() {
      const args = [
        '--headless',
        '--remote-debugging-pipe',
        `--user-data-dir=${path.join(dir, 'profile')}`,
        ...chromiumArgs(),
        ...quietArgs,
        'about:blank',
      ];
      browser = spawn(chromiumPath(), args, {
        env: childEnv(dir),
        stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
      });
      exited = once(browser, 'exit');
      listen(browser.stdio[4]);
      const created = next('Target.targetCreated');
      await send('Target.setDiscoverTargets', { discover: true, filter: [{ type: 'page' }] });
      const { targetId } = (await created).params.targetInfo;
      ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
      await send('Emulation.setDeviceMetricsOverride', { ...viewport, deviceScaleFactor: 1, mobile: false });
      await send('Page.enable');
    },
    async goto(url) {
      let loaded;
      events.once('Page.frameNavigated', () => {
        loaded = next('Page.loadEventFired');
      });
      await Promise.all([next('Page.frameNavigated'), send('Page.navigate', { url })]);
      await loaded;
    },
    async locate(_snapshot, role, name) {
      const { root } = await send('DOM.getDocument', { depth: 0 });
      const { nodes } = await send('Accessibility.queryAXTree', { nodeId: root.nodeId, role, accessibleName: name });
      const backendNodeId = nodes[0].backendDOMNodeId;
      const [quad] = (await send('DOM.getContentQuads', { backendNodeId })).quads;
      return { backendNodeId, x: (quad[0] + quad[4]) / 2, y: (quad[1] + quad[5]) / 2 };
    },
    click: (point) => Promise.all([mouse('mousePressed', point), mouse('mouseReleased', point)]),
    async fill({ backendNodeId }, text) {
      await Promise.all([send('DOM.focus', { backendNodeId }), evaluate('document.activeElement.select()')]);
      await send('Input.insertText', { text });
    },
    screenshot: async () =>
      Buffer.from((await send('Page.captureScreenshot', { optimizeForSpeed: true })).data, 'base64'),
    evalTrivial: evaluate,
    pids: () => [],
    async stop() {
      browser?.kill();
      await exited;
    },
  };
}
