// `agent-browser mcp` with its default tool profile.
import { imageOf, McpClient } from '../mcp.mjs';
import { binary, daemonPids, locate, spawnOptions } from './agent-browser-cli.mjs';

export default function create(dir) {
  let mcp;
  const call = (tool, args) => mcp.callTool(`agent_browser_${tool}`, args);

  const driver = {
    async start() {
      mcp = McpClient.spawn(binary, ['mcp'], spawnOptions(dir));
      await mcp.initialize();
      return mcp.listTools();
    },
    goto: (url) => call('open', { url }),
    snapshot: async () => (await call('snapshot', { interactive: false })).text,
    look: async () => (await call('snapshot')).text,
    locate,
    click: (selector) => call('click', { selector }),
    fill: (selector, text) => call('fill', { selector, text }),
    screenshot: async () => imageOf(await call('screenshot')),
    evalTrivial: async (script) => (await call('eval', { script })).text,
    async formTask(url, values) {
      await driver.goto(url);
      const { text: form } = await call('snapshot');
      for (const [label, value] of Object.entries(values)) await driver.fill(locate(form, 'textbox', label), value);
      await driver.click(locate(form, 'button', 'Submit'));
      await call('wait_for_text', { text: 'Received' });
      return driver.snapshot();
    },
    usage: () => mcp.usage,
    pids: () => [mcp.pid, ...daemonPids(dir)],
    stop: () => call('close').finally(() => mcp.close()),
  };
  return driver;
}
