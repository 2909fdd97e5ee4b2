// wheelhouse over MCP: $BINARY, or bin/wheelhouse. Its output limit is off, so that whole snapshots compare like for like.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { childEnv, chromiumPath } from '../env.mjs';
import { imageOf, McpClient } from '../mcp.mjs';
import { findRef } from '../refs.mjs';

const binary = path.resolve(process.env.BINARY ?? 'bin/wheelhouse');

export default function create(dir) {
  const options = { cwd: dir, env: childEnv(dir, { WHEELHOUSE_HOME: path.join(dir, 'wh') }) };
  const cli = (...args) => execFileSync(binary, args, options);
  const js = (code) => mcp.callTool('js', { code, timeout_ms: 120_000 });
  const text = async (code) => (await js(code)).text;
  const quote = JSON.stringify;
  let mcp;

  return {
    async start() {
      mcp = McpClient.spawn(binary, ['mcp', '--max-output', '0', '--browser-executable', chromiumPath()], options);
      await mcp.initialize();
      return mcp.listTools();
    },
    goto: (url) => js(`await page.goto(${quote(url)}, { waitUntil: 'load' }); undefined`),
    snapshot: () => text('await page.snapshot({ full: true })'),
    look: () => text('await page.snapshot()'),
    lookForWhatIsNew: () => text('await page.look()'),
    locate: findRef,
    click: (ref) => js(`await page.ref(${quote(ref)}).click()`),
    fill: (ref, value) => js(`await page.ref(${quote(ref)}).fill(${quote(value)})`),
    screenshot: async () => imageOf(await js('nodeRepl.emitImage(await page.screenshot())')),
    evalTrivial: (expression) => text(`await page.evaluate(${quote(expression)})`),
    async formTask(url, values) {
      await js(`await page.goto(${quote(url)}); await page.snapshot()`);
      return text(`for (const [label, value] of ${quote(Object.entries(values))}) await page.getByLabel(label).fill(value);
        await page.getByRole('button', { name: 'Submit' }).click(); await page.waitForURL('**/result?*'); await page.snapshot()`);
    },
    usage: () => mcp.usage,
    pids: () => [mcp.pid, JSON.parse(cli('status', '--json')).runner.pid],
    async stop() {
      await mcp?.close();
      cli('stop');
    },
  };
}
