// The streams of events, locally and on a server, and an agent's routes on the local panel's port.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { localPanel, serve } from './fleet.mjs';
import { longTest } from './short.mjs';

const PATIENCE = { timeout: 3 * Number(process.env.PATIENCE_MS ?? 60_000) };

function routesOf({ url, token, login = token }) {
  const send = (path, body, headers = { authorization: `Bearer ${token}` }) =>
    fetch(`${url}/api/app${path}`, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
  const asPerson = (path, body, headers) => send(path, body, { authorization: `Bearer ${login}`, ...headers });
  const cell = async (session, code, title) => (await send(`/agents/${session}/cells`, { code, title })).text();

  /** Opens a stream. Its `next` gives the next event of a name whose data passes a test, or undefined at the end. */
  async function follow(t, path, headers) {
    const response = await asPerson(path, undefined, headers);
    assert.equal(response.headers.get('content-type'), 'text/event-stream');
    const input = Readable.fromWeb(response.body);
    const lines = createInterface({ input })[Symbol.asyncIterator]();
    t.after(() => input.destroy());
    async function next(name, isWanted = () => true) {
      for (let event = {}, line = await lines.next(); !line.done; line = await lines.next()) {
        const [, field, value] = /^(\w*):? ?(.*)$/s.exec(line.value);
        event[field] = field === 'data' ? JSON.parse(value) : value;
        if (line.value) continue;
        if (event.event === name && isWanted(event.data)) return event;
        event = {};
      }
    }
    return { next };
  }
  return { send, asPerson, cell, follow };
}

async function followASession(t, place) {
  const { asPerson, cell, follow } = routesOf(place);
  const list = await follow(t, '/events');
  const steps = await follow(t, '/agents/bot/events');
  const approvals = await follow(t, '/agents/bot/events');
  const scenes = await follow(t, '/agents/bot/events');
  await list.next('sessions');
  await cell('bot', `await page.setContent('<h1>Berths</h1>')`, 'First\n\nline');
  await list.next('sessions', ({ agents }) => agents.some(({ id }) => id === 'bot'));
  await scenes.next('scene', ({ tabs }) => tabs?.length === 1);
  const first = await steps.next('step', ({ kind, outcome }) => kind === 'call' && outcome === 'ok');
  assert.equal(first.id, String(first.data.id));

  // A reader that resumes while a call runs still gets its ending, and nothing from before.
  const second = cell('bot', `await agent.human.confirm('Sail?')`, 'Second');
  const asked = await steps.next('step', ({ kind }) => kind === 'approval');
  const { data } = await approvals.next('approvals', ({ approvals }) => approvals.length > 0);
  await asPerson(`/agents/bot/approvals/${data.approvals[0].id}`, { approve: true });
  await second;
  for (const resumed of [
    await follow(t, '/agents/bot/events?cursor=0', { 'last-event-id': asked.id }),
    await follow(t, `/agents/bot/events?cursor=${asked.id}`),
  ]) {
    const { title, outcome } = (await resumed.next('step', ({ kind }) => kind === 'call')).data;
    assert.deepEqual([title, outcome], ['Second', 'ok']);
  }
  assert.equal((await asPerson('/agents/bot/events?cursor=soon')).status, 400);
  return steps;
}

test('a program follows a local session', PATIENCE, async (t) => {
  await followASession(t, localPanel());
});

test('a program follows a session on a server, until its token is revoked', PATIENCE, async (t) => {
  const server = await serve('--policy', 'local');
  t.after(() => server.stop());
  const stream = await followASession(t, server);
  server.admin('account', 'rotate', 'Harbour 港');
  assert.equal(await stream.next('nothing'), undefined);
});

test('the local port has MCP, the tools and a session’s files, but only for the token', PATIENCE, async (t) => {
  const { url, token } = localPanel();
  const { send, cell, follow } = routesOf({ url, token });
  const client = new Client({ name: 'test', version: '0' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp?session=mcp`), { requestInit }));
  t.after(() => client.close());
  const js = (code, options) => client.callTool({ name: 'js', arguments: { code, title: 'Test' } }, options);

  const stream = await follow(t, '/agents/mcp/events');
  const stopping = new AbortController();
  const endless = js('await new Promise(() => {})', { signal: stopping.signal });
  await stream.next('step', ({ outcome }) => outcome === 'running');
  stopping.abort();
  await assert.rejects(endless);
  assert.match((await stream.next('step', ({ outcome }) => outcome === 'error')).data.result, /cancel/);

  await js(`await (await import('node:fs/promises')).writeFile('note.txt', 'Tern')`);
  assert.equal(await (await send('/agents/mcp/file?path=note.txt')).text(), 'Tern');
  const { tools } = await (await send('/tools?tools=managed')).json();
  assert.ok(tools.some(({ name }) => name === 'managed_browser_snapshot'));
  assert.match(await cell('mcp', '6 * 7'), /=\\u003e 42/);
  assert.equal((await send('/agents/other/cells?computer=host', { code: '1' })).status, 403);
  assert.equal((await send('/agents/mcp/cells', { code: '1' }, {})).status, 401);
  assert.equal((await send('/attachments')).status, 404);

  const link = await fetch((await (await send('/links', {})).json()).url, { redirect: 'manual' });
  const browser = { cookie: link.headers.getSetCookie()[0].split(';')[0], origin: url };
  assert.equal((await send('/agents', undefined, browser)).status, 200);
  assert.equal((await send('/agents/mcp/cells', { code: '1' }, browser)).status, 403);
  assert.equal((await fetch(`${url}/mcp`, { method: 'POST', headers: browser, body: '{}' })).status, 403);
});

longTest('a stream says which steps it left out, and only so many can be open', async (t) => {
  const { asPerson, cell, follow } = routesOf(localPanel());
  for (let i = 0; i < 1010; i++) await cell('many', '1');
  const stream = await follow(t, '/agents/many/events');
  const { data: gap } = await stream.next('gap');
  assert.deepEqual(gap, { after: 0, before: (await stream.next('step')).data.id });

  const responses = await Promise.all(Array.from({ length: 32 }, () => asPerson('/events')));
  assert.ok(responses.some(({ status }) => status === 429));
  await Promise.all(responses.map(({ body }) => body.cancel()));
});
