// Connects an official TypeScript client to the binary under test.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

export async function connect(flags = [], sdk = { Client, StdioClientTransport }, options = {}) {
  const client = new sdk.Client({ name: 'test', version: '0' }, options);
  await client.connect(
    new sdk.StdioClientTransport({
      command: process.env.BINARY,
      args: ['mcp', ...flags],
      env: process.env,
      stderr: 'ignore',
    }),
  );
  const js = async (code) => {
    const result = await client.callTool({ name: 'js', arguments: { code, title: 'Test', timeout_ms: 120_000 } });
    if (result.isError) throw new Error(result.content.map(({ text }) => text).join('\n'));
    return result.content;
  };
  /** Runs a function of (page, data) in a cell, and returns its value. */
  const run = async (body, data) =>
    JSON.parse((await js(`JSON.stringify(await (${body})(page, ${JSON.stringify(data)}))`))[0].text.slice(3));
  return { client, js, run };
}
