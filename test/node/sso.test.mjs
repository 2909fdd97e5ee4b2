// The official MCP client and a real browser sign in to a fleet through a real OpenID provider.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { auth, Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import { serve } from './fleet.mjs';
import { authorize, PANEL, startIssuer } from './issuer.mjs';
import { person, until } from './person.mjs';
import { longTest } from './short.mjs';

const ACCOUNT = 'Harbour 港';
const issuer = await startIssuer({
  member: { email: 'member@example.com', wheelhouse_account: ['another group', ACCOUNT] },
  operator: { groups: ['ops'], wheelhouse_account: ACCOUNT },
  auditor: { groups: ['ops'] },
  stranger: { wheelhouse_account: 'nowhere' },
});
const secretFile = join(mkdtempSync(join(tmpdir(), 'sso')), 'secret');
writeFileSync(secretFile, `${PANEL.client_secret}\r\n`);
const flags = [
  `--oidc-issuer=${issuer.url}`,
  '--oidc-scopes=browse',
  `--oidc-client-id=${PANEL.client_id}`,
  `--oidc-client-secret-file=${secretFile}`,
  '--oidc-admin=groups=ops',
];
const server = await serve('--policy', 'local', ...flags);
const resource = `${server.url}/mcp`;
after(() => Promise.all([server.stop(), issuer.stop()]));

const now = () => Math.floor(Date.now() / 1000);
const claims = { iss: issuer.url, aud: resource, sub: 'program', scope: 'browse', wheelhouse_account: ACCOUNT };
const tokenWith = (changes) => issuer.sign({ ...claims, iat: now(), exp: now() + 600, ...changes });
const audit = () => JSON.parse(server.admin('audit', '--json')).map(({ actor, act }) => `${actor}: ${act}`);

function send(token, message = { id: 1, method: 'ping' }, url = resource) {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  if (token) headers.authorization = `Bearer ${token}`;
  return fetch(url, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...message }) });
}

/** Starts a cell that never ends by itself. `reply` resolves when it has been stopped. */
async function startCell(token, session) {
  const params = { name: 'js', arguments: { title: 'Endless', code: 'await new Promise(() => {})' } };
  const sent = send(token, { id: 7, method: 'tools/call', params }, `${resource}?session=${session}`);
  const headers = { authorization: `Bearer ${server.login}` };
  await until('the cell', async () =>
    /"running"/.test(await (await fetch(`${server.url}/api/app/agents/${session}/steps`, { headers })).text()),
  );
  return { reply: sent.then((response) => response.text()) };
}

/** Connects the official client, which knows only the server's URL. */
async function connectAs(name) {
  const kept = {};
  const redirectUrl = 'http://127.0.0.1/callback';
  const authProvider = {
    redirectUrl,
    clientMetadata: {
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
  };
  for (const key of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[key] = () => kept[key];
    authProvider[`save${key[0].toUpperCase()}${key.slice(1)}`] = (value) => Object.assign(kept, { [key]: value });
  }
  authProvider.redirectToAuthorization = (address) => Object.assign(kept, { address });
  const newTransport = () => new StreamableHTTPClientTransport(new URL(resource), { authProvider });
  const first = newTransport();
  await assert.rejects(new Client({ name: 'test', version: '0' }).connect(first), UnauthorizedError);
  await first.finishAuth((await authorize(kept.address, name)).searchParams);
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(newTransport());
  const js = async (code) =>
    (await client.callTool({ name: 'js', arguments: { code, title: 'Test' } })).content[0].text;
  return { client, js, kept, refresh: () => auth(authProvider, { serverUrl: resource }) };
}

test('the official client connects by OAuth, and its token is only an agent’s', async (t) => {
  const { client, js, kept, refresh } = await connectAs('operator');
  t.after(() => client.close());
  assert.equal(await js('store.berth = 6 * 7'), '=> 42');

  const first = kept.tokens.access_token;
  const headers = { authorization: `Bearer ${first}` };
  for (const route of [
    'GET /api/app/agents',
    'GET /api/app/agents/default/events',
    'GET /api/app/agents/default/computer/frame',
    'POST /api/app/agents/default/computer/take',
    'POST /api/app/agents/default/approvals/1',
    'GET /api/admin/runners',
  ]) {
    const [method, path] = route.split(' ');
    assert.equal((await fetch(server.url + path, { method, headers })).status, 403, route);
  }
  const body = JSON.stringify({ token: first });
  assert.equal((await fetch(`${server.url}/login`, { method: 'POST', body })).status, 403);

  const { reply } = await startCell(first, 'refreshed');
  assert.equal(await refresh(), 'AUTHORIZED');
  assert.notEqual(kept.tokens.access_token, first);
  const cancellation = { method: 'notifications/cancelled', params: { requestId: 7 } };
  await send(kept.tokens.access_token, cancellation, `${resource}?session=refreshed`);
  assert.match(await reply, /cancel/);

  issuer.stop();
  t.after(issuer.restart);
  assert.equal(await js('store.berth'), '=> 42');
});

test('a bad token gets 401 or 403, with the way to get a better one', async () => {
  const metadataURL = `${server.url}/.well-known/oauth-protected-resource/mcp`;
  const metadata = await (await fetch(metadataURL)).json();
  assert.deepEqual([metadata.resource, metadata.authorization_servers], [resource, [issuer.url]]);
  for (const [what, token, status, challenge] of [
    ['a good token', tokenWith({}), 200],
    ['a static token', server.token, 200],
    ['no token', '', 401, ''],
    ['a wrong static token', 'wha_wrong', 401, 'error="invalid_token", '],
    ['another audience', tokenWith({ aud: 'https://other.example/mcp' }), 401, 'error="invalid_token", '],
    ['another issuer', tokenWith({ iss: 'https://other.example' }), 401, 'error="invalid_token", '],
    ['an expired token', tokenWith({ exp: now() - 1 }), 401, 'error="invalid_token", '],
    ['too little scope', tokenWith({ scope: 'other' }), 403, 'error="insufficient_scope", '],
    ['no account', tokenWith({ wheelhouse_account: 'nowhere' }), 403],
    ['a person’s token', server.login, 403],
  ]) {
    const response = await send(token);
    const want =
      challenge === undefined ? null : `Bearer ${challenge}resource_metadata="${metadataURL}", scope="browse"`;
    assert.deepEqual([response.status, response.headers.get('www-authenticate')], [status, want], what);
  }
  server.admin('account', 'add', 'slow', '--rate', '1');
  assert.match(await (await send(tokenWith({ wheelhouse_account: ['slow', ACCOUNT] }))).text(), /names both/);
  // Each request has a new token of the same person.
  let jti = 0;
  await until('the rate limit', async () => {
    const response = await send(tokenWith({ wheelhouse_account: 'slow', jti: String(jti++) }));
    return response.status === 429;
  });
  assert.equal((await send(tokenWith({ wheelhouse_account: 'slow', sub: 'another' }))).status, 200);
  server.admin('account', 'remove', 'slow');
  assert.equal((await send(tokenWith({ wheelhouse_account: 'slow' }))).status, 403);
});

async function signIn(t, name, fragment = '') {
  const own = await person(t, `sso-${name}`, {});
  await own.page.goto(`${server.url}/${fragment}`);
  const link = own.page.getByRole('link', { name: 'Sign in with single sign-on' });
  await link.waitFor();
  await own.shot('sign-in');
  await link.click();
  await own.page.getByLabel('Name').fill(name);
  await own.button('Continue').click();
  return own;
}

test('a person signs in to the panel through the issuer, and the audit trail names them', async (t) => {
  await server.cell('船 1', `await page.setContent('<h1>Berths</h1>'); await agent.human.ask('Please look')`);
  const { page, takeOver, handBack } = await signIn(t, 'member', `#/s/${encodeURIComponent('船 1')}`);
  await takeOver();
  issuer.stop();
  t.after(issuer.restart);
  await handBack();
  assert.match(audit().join('\n'), /^person \w{8} member@example.com \(member\): giveback$/m);
  assert.equal(await page.getByRole('link', { name: 'Admin' }).count(), 0);
  const [{ sameSite, path }] = (await page.context().cookies()).filter(({ name }) => name.startsWith('wheelhouse'));
  assert.equal(sameSite, 'Strict');
  assert.equal(await page.evaluate(async (path) => (await fetch(`${path}api/admin/runners`)).status, path), 403);
});

longTest('a claim makes an admin, who needs no account, and anybody else without one is told so', async (t) => {
  const auditor = await signIn(t, 'auditor');
  await auditor.button('Drain local').click();
  await auditor.button('Enable local').click();
  await auditor.button('Drain local').waitFor();
  assert.ok(audit().includes('admin auditor: runner-set'));
  const stranger = await signIn(t, 'stranger');
  await stranger.page.getByText('Your sign-in names no account here').waitFor();
});

/** Signs in without a browser, starting at `server`. It returns the cookie, and where the browser is sent. */
async function signInByHTTP(name, { finishAt = server.url, hasCookie = true } = {}) {
  const begun = await fetch(`${server.url}/login/sso`, { redirect: 'manual' });
  const back = await authorize(begun.headers.get('location'), name);
  const headers = hasCookie ? { cookie: begun.headers.getSetCookie()[0].split(';')[0] } : {};
  const finished = await fetch(finishAt + back.pathname + back.search, { redirect: 'manual', headers });
  const cookie = finished.headers.getSetCookie().at(-1).split(';')[0];
  const status = async (path) => (await fetch(finishAt + path, { headers: { cookie } })).status;
  const statuses = () => Promise.all(['/api/app/agents', '/api/admin/runners'].map(status));
  return { location: finished.headers.get('location'), statuses };
}

test('a sign-in needs the cookie of the browser that began it, and ends when it is revoked', async () => {
  assert.equal((await signInByHTTP('member', { hasCookie: false })).location, '/?failure=unauthorized');
  const { statuses } = await signInByHTTP('operator');
  assert.deepEqual(await statuses(), [200, 200]);
  const { id } = JSON.parse(server.admin('login', 'list', '--json')).find(({ person }) => person === 'operator');
  server.admin('login', 'revoke', ACCOUNT, id);
  assert.deepEqual(await statuses(), [401, 401]);
});

longTest('a sign-in can finish at a server that did not begin it', async (t) => {
  const other = await serve('--no-runner', '--public-url', server.url, ...flags);
  t.after(() => other.stop());
  assert.deepEqual(await (await signInByHTTP('member', { finishAt: other.url })).statuses(), [200, 403]);
});

longTest('a server starts while its issuer is down, and takes its tokens once it is back', async (t) => {
  issuer.stop();
  const other = await serve('--no-runner', '--oidc-audience', resource, ...flags);
  t.after(() => other.stop());
  const statusFor = async (token) => (await send(token, undefined, `${other.url}/mcp`)).status;
  assert.deepEqual([await statusFor(other.token), await statusFor(tokenWith({}))], [200, 503]);
  const begun = await fetch(`${other.url}/login/sso`, { redirect: 'manual' });
  assert.equal(begun.headers.get('location'), '/?failure=server_unavailable');
  await issuer.restart();
  await until('the keys', async () => (await statusFor(tokenWith({}))) === 200);
});

longTest('settings that cannot work stop the server, and say why', () => {
  const withIssuer = `--oidc-issuer=${issuer.url}`;
  for (const [given, why] of [
    [['--oidc-issuer=login.example'], /must be a URL like/],
    [['--oidc-client-id=panel'], /need --oidc-issuer/],
    [[withIssuer, '--oidc-admin=groups'], /a claim and a value/],
    [[withIssuer, '--oidc-admin=groups=ops'], /Give --oidc-client-id/],
    [[withIssuer, '--oidc-client-id=panel', '--oidc-audience=panel'], /could pass for an access token/],
    [[withIssuer, '--oidc-client-id=panel', `--oidc-client-secret-file=${secretFile}.none`], /cannot be read/],
  ]) {
    const args = ['serve', '--listen=127.0.0.1:0', '--no-runner', ...given];
    assert.match(spawnSync(process.env.BINARY, args, { encoding: 'utf8', timeout: 60_000 }).stderr, why);
  }
});

test('a rotation cuts off the account’s OAuth tokens and its people', async () => {
  const token = tokenWith({});
  const { statuses } = await signInByHTTP('member');
  const { reply } = await startCell(token, 'rotated');
  server.admin('account', 'rotate', ACCOUNT);
  assert.match(await reply, /^$|revoked|closed/);
  assert.deepEqual([(await send(token)).status, ...(await statuses())], [401, 401, 401]);
  assert.equal((await send(tokenWith({ iat: now() + 1 }))).status, 200);
});
