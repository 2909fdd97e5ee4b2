// Measures what a server adds to a call, with a real runner: an empty cell, locally and by each way through a fleet.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import http from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { connect } from './connect.mjs';
import { daemon, serve } from './fleet.mjs';

process.env.WHEELHOUSE_HOME = mkdtempSync(join(tmpdir(), 'wh'));
const server = await serve('--no-runner');
const runner = await daemon(
  ['runner', '--policy', 'local', '--join', server.admin('runner', 'add', 'bench')],
  'joined',
);
process.env.WHEELHOUSE_TOKEN = server.token;
const direct = new Client({ name: 'bench', version: '0' });
await direct.connect(
  new StreamableHTTPClientTransport(new URL('/mcp', server.url), {
    requestInit: { headers: { authorization: `Bearer ${server.token}` } },
  }),
);
/** Node's own HTTP, without the cost of the SDK's fetch and event parser. */
const plain = {
  close() {},
  callTool: (params) =>
    new Promise((resolve) => {
      const headers = {
        authorization: `Bearer ${server.token}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      };
      http
        .request(`${server.url}/mcp`, { method: 'POST', headers }, async (reply) =>
          resolve(JSON.parse(/\{.*/.exec(await text(reply))[0]).result),
        )
        .end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }));
    }),
};
const clients = {
  local: (await connect()).client,
  'mcp --server': (await connect(['--server', server.url])).client,
  '/mcp, plain HTTP': plain,
  '/mcp, official client': direct,
};

const times = Object.fromEntries(Object.keys(clients).map((name) => [name, []]));
for (let run = 0; run < 350; run++) {
  for (const [name, client] of Object.entries(clients)) {
    await sleep(30); // for the next engine to be prepared, as it is while a model thinks
    const began = performance.now();
    const result = await client.callTool({ name: 'js', arguments: { code: '1', title: 'Bench' } });
    if (result.isError) throw new Error(result.content[0].text);
    if (run >= 50) times[name].push(performance.now() - began);
  }
}
for (const [name, client] of Object.entries(clients)) {
  console.log(`an empty cell, ${name} (ms): ${times[name].sort((a, b) => a - b)[times[name].length >> 1].toFixed(2)}`);
  await client.close();
}
await runner.stop();
await server.stop();
execFileSync(process.env.BINARY, ['stop'], { stdio: 'ignore' });
rmSync(process.env.WHEELHOUSE_HOME, { recursive: true });
