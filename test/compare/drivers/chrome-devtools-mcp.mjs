// chrome-devtools-mcp with its default behaviour, headless; usage statistics, CrUX and update checks off.
import path from 'node:path';
import { childEnv, chromiumArgs, chromiumPath, peerFile, viewport } from '../env.mjs';
import { imageOf, McpClient } from '../mcp.mjs';
import { findRef } from '../refs.mjs';

export default function create(dir) {
  let mcp;
  const call = (tool, args) => mcp.callTool(tool, { pageId: 1, ...args });

  const driver = {
    async start() {
      const args = [
        peerFile('chrome-devtools-mcp/build/src/bin/chrome-devtools-mcp.js'),
        '--headless',
        '--no-usage-statistics',
        '--no-performance-crux',
        `--executablePath=${chromiumPath()}`,
        `--userDataDir=${path.join(dir, 'profile')}`,
        `--viewport=${viewport.width}x${viewport.height}`,
        ...chromiumArgs().map((arg) => `--chromeArg=${arg}`),
      ];
      const env = childEnv(dir, {
        CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS: '1',
        CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1',
      });
      mcp = McpClient.spawn(process.execPath, args, { cwd: dir, env });
      await mcp.initialize();
      return mcp.listTools();
    },
    goto: (url) => call('navigate_page', { type: 'url', url }),
    snapshot: async () => (await call('take_snapshot')).text,
    locate: findRef,
    click: (uid) => call('click', { uid }),
    fill: (uid, value) => call('fill', { uid, value }),
    screenshot: async () => imageOf(await call('take_screenshot')),
    async evalTrivial(expression) {
      const { text } = await call('evaluate_script', { function: `() => ${expression}`, waitForStableDom: false });
      return text.match(/```json\n(.*)/)[1];
    },
    async formTask(url, values) {
      await driver.goto(url);
      const form = await driver.snapshot();
      const elements = Object.entries(values).map(([label, value]) => ({
        uid: findRef(form, 'textbox', label),
        value,
      }));
      await call('fill_form', { elements });
      return (await call('click', { uid: findRef(form, 'button', 'Submit'), includeSnapshot: true })).text;
    },
    usage: () => mcp.usage,
    pids: () => [mcp.pid],
    stop: () => mcp?.close(),
  };
  return driver;
}
