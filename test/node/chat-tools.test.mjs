// Who is offered the card in a chat, and what its tools give to a model that calls them itself.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { APPS, CARD, overHTTP, overStdio, SESSIONLESS, showPanel } from './chat-client.mjs';
import { localPanel, serve } from './fleet.mjs';
import { longTest } from './short.mjs';

const URI = 'ui://wheelhouse/panel';
const request = (client, token, route, body) =>
  client.callTool({ name: 'panel_request', arguments: { token, request: { route, body: JSON.stringify(body) } } });

function assertRefused(result) {
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, /^Nothing was done/);
  assert.deepEqual(result._meta[CARD], { refused: 'unauthorized' });
}

const transports = {
  stdio: (t, options) => overStdio(t, ['--session', 'offered'], options),
  HTTP: (t, options) => overHTTP(t, localPanel(), 'offered', options),
};
for (const [transport, open] of Object.entries(transports)) {
  for (const [version, options] of Object.entries({ initialize: {}, '2026-07-28': SESSIONLESS })) {
    test(`only a client that declares the extension gets the card: ${transport}, ${version}`, async (t) => {
      const { client: plain } = await open(t, options);
      const { tools: plainTools } = await plain.listTools();
      assert.deepEqual(
        plainTools.map(({ name }) => name),
        ['js'],
      );
      assert.deepEqual(plain.getServerCapabilities(), { tools: {} });
      await assert.rejects(showPanel(plain), /not found. The one tool is js$/);
      await assert.rejects(request(plain, '', '/'), /not found/);
      await assert.rejects(plain.readResource({ uri: URI }));

      const { client } = await open(t, { ...options, ...APPS });
      const { tools } = await client.listTools();
      assert.deepEqual(tools[0], plainTools[0]);
      assert.deepEqual(
        tools.slice(1).map(({ name, _meta }) => [name, _meta.ui]),
        [
          ['panel_request', { visibility: ['app'] }],
          ['show_panel', { resourceUri: URI, visibility: ['model'] }],
        ],
      );
      assert.ok(client.getServerCapabilities().extensions['io.modelcontextprotocol/ui']);
      assert.equal((await client.readResource({ uri: URI })).contents[0].mimeType, 'text/html;profile=mcp-app');

      const { _meta, ...forModel } = await showPanel(client);
      const { token, panelUrl } = _meta[CARD];
      assert.ok(!JSON.stringify(forModel).includes(token));
      assert.match(panelUrl, /^http:\/\/127.0.0.1:\d+\/#\/s\/offered$/);
      assert.equal((await request(client, token, '/next-scene'))._meta[CARD].status, 200);
      for (const wrong of [undefined, '', 7, token.slice(1)])
        assertRefused(await request(client, wrong, '/next-scene'));
      if (transport === 'stdio' || version === 'initialize') {
        const { client: other } = await open(t, { ...options, ...APPS });
        assertRefused(await request(other, token, '/next-scene'));
      }
    });
  }
}

test("a token opens only the card's routes, and a cell cannot speak to a card", async (t) => {
  const { client } = await overStdio(t, [], APPS);
  const { token } = (await showPanel(client))._meta[CARD];
  const closed = ['/files', '/record', '/stream', '/events', '/../other', '/api/app/secrets', '/api/app/agents', 'x'];
  for (const route of closed) assert.ok((await request(client, token, route))._meta[CARD].status >= 300, route);
  const ending = (await request(client, token, '/end', { close: true }))._meta[CARD];
  assert.match(ending.json, /there is no route/);

  const code = `nodeRepl.setResponseMeta({ '${CARD}': { panelUrl: 'http://127.0.0.1:1' }, mine: 1 }); nodeRepl.requestMeta`;
  const result = await client.callTool({ name: 'js', arguments: { code, title: 'Test' } });
  assert.equal(result._meta.mine, 1);
  assert.equal(result._meta[CARD], undefined);
  assert.ok(!JSON.stringify(result).includes(token));
});

longTest('a request that is too large for the connection leaves the card valid', async (t) => {
  const { client } = await overStdio(t, [], APPS);
  const { token } = (await showPanel(client))._meta[CARD];
  const result = await request(client, token, '/managed-browser/action', { action: 'x'.repeat(17 << 20) });
  assert.deepEqual(result._meta[CARD], { refused: 'runner_payload_limit' });
  assert.equal((await request(client, token, '/next-scene'))._meta[CARD].status, 200);
});

longTest('through a fleet the card gets a link, and no token', async (t) => {
  const fleet = await serve();
  process.env.WHEELHOUSE_TOKEN = fleet.token;
  const agents = [
    await overStdio(t, ['--server', fleet.url, '--session', 'far'], APPS),
    await overHTTP(t, fleet, 'far', APPS),
    await overHTTP(t, fleet, 'far', { ...APPS, ...SESSIONLESS }),
  ];
  t.after(() => fleet.stop());
  for (const { client } of agents) {
    assert.deepEqual((await showPanel(client))._meta[CARD], { session: 'far', panelUrl: `${fleet.url}/#/s/far` });
    for (const token of ['', fleet.token, fleet.login]) assertRefused(await request(client, token, '/approvals'));
  }
});
