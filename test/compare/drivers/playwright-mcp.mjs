// @playwright/mcp with its default behaviour, headless.
import fs from 'node:fs';
import path from 'node:path';
import { childEnv, chromiumArgs, chromiumPath, peerFile, viewport } from '../env.mjs';
import { imageOf, McpClient } from '../mcp.mjs';
import { findRef } from '../refs.mjs';

export default function create(dir, flags = []) {
  let mcp;

  // Actions answer with a link to a snapshot file. The agent has to read it, so it counts as returned.
  async function call(tool, args) {
    const result = await mcp.callTool(`browser_${tool}`, args);
    const file = result.text.match(/\[Snapshot\]\((.+)\)/)?.[1];
    if (!file) return result;
    const snapshot = fs.readFileSync(path.resolve(dir, file), 'utf8');
    mcp.usage.bytes += Buffer.byteLength(snapshot);
    return { ...result, text: `${result.text}\n${snapshot}` };
  }
  const run = async (body) => (await call('run_code_unsafe', { code: `async (page) => { ${body} }` })).text;

  return {
    async start() {
      const launchOptions = {
        executablePath: chromiumPath(),
        args: chromiumArgs(),
        headless: true,
        chromiumSandbox: !chromiumArgs().includes('--no-sandbox'),
      };
      const browser = {
        browserName: 'chromium',
        userDataDir: path.join(dir, 'profile'),
        launchOptions,
        contextOptions: { viewport },
      };
      fs.writeFileSync(path.join(dir, 'config.json'), JSON.stringify({ browser }));
      const args = [peerFile('@playwright/mcp/cli.js'), '--config', 'config.json', ...flags];
      mcp = McpClient.spawn(process.execPath, args, { cwd: dir, env: childEnv(dir) });
      await mcp.initialize();
      return mcp.listTools();
    },
    goto: (url) => call('navigate', { url }),
    snapshot: async () => (await call('snapshot')).text,
    locate: findRef,
    click: (target) => call('click', { target }),
    fill: (target, text) => call('type', { target, text }),
    screenshot: async () => imageOf(await call('take_screenshot', { scale: 'css' })),
    evalTrivial: async (expression) =>
      (await call('evaluate', { function: `() => ${expression}` })).text.match(/### Result\n(.*)/)[1],
    async formTask(url, values) {
      await run(`await page.goto('${url}'); return page.ariaSnapshot();`);
      return run(`for (const [label, value] of ${JSON.stringify(Object.entries(values))}) await page.getByLabel(label).fill(value);
        await page.getByRole('button', { name: 'Submit' }).click(); await page.waitForURL('**/result?*'); return page.ariaSnapshot();`);
    },
    usage: () => mcp.usage,
    pids: () => [mcp.pid],
    stop: () => mcp?.close(),
  };
}
