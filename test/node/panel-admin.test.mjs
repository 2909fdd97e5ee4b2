// A real browser plays a fleet's admin. SHOTS names a folder for pictures of each stage.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from './fleet.mjs';
import { PHONE, person } from './person.mjs';

test('an admin signs in with a token, sees the fleet, and drains, disables and revokes', async (t) => {
  const server = await serve('--policy', 'local');
  t.after(() => server.stop());
  const spare = '<b>quay/2?';
  const joinString = server.admin('pool', 'add', 'east');
  server.admin('runner', 'add', spare, '--pool', 'east');
  await server.cell('<i>bot', '1');
  const token = server.admin('token', 'add', 'night shift');
  const signInWith = (token) => fetch(`${server.url}/login`, { method: 'POST', body: JSON.stringify({ token }) });
  const cookie = (await signInWith(server.login)).headers.getSetCookie()[0].split(';')[0];
  const statusOf = async (path, headers) => (await fetch(server.url + path, { headers })).status;
  assert.equal(await statusOf('/api/admin/runners', { cookie }), 403);

  async function signIn(name, device) {
    const own = await person(t, name, device);
    await own.page.goto(server.url);
    await own.page.locator('input[name=token]').fill(token);
    await own.page.keyboard.press('Enter');
    await own.page.getByRole('cell', { name: '<i>bot' }).waitFor();
    return own;
  }
  const { page, button, shot } = await signIn('admin', { viewport: { width: 1100, height: 1300 } });
  const rows = (table) => page.getByRole('region', { name: table, exact: true }).locator('tbody tr');
  const row = (table, hasText) => rows(table).filter({ hasText });
  async function confirm(act, subject) {
    await button(`${act} ${subject}`).click();
    await page.getByRole('dialog').getByRole('button', { name: act }).click();
  }

  await button('Drain local').click();
  await row('Runners', /local\s*Draining/).waitFor();
  await shot('overview');
  if (process.env.SHOTS) await (await signIn('admin-phone', { ...PHONE, locale: 'zh-CN' })).shot('overview');
  await button('Disable local').click();
  await shot('confirm');
  await button('Cancel').click();
  assert.match(server.admin('runner', 'list'), /local +draining/);
  await confirm('Disable', 'local');
  await row('Runners', /local\s*Disabled/).waitFor();
  await row('Sessions', '<i>bot').waitFor({ state: 'detached' });
  await button('Enable local').click();
  await row('Runners', /local\s*Online/).waitFor();
  await row('Runners', /Offline\s*east/).waitFor();
  assert.match(await row('Pools', 'east').innerText(), /^east\t0 \/ 1\t0 \/ 0\t0\t/);
  await confirm('Revoke join string', 'east');
  const newJoinString = await page.getByRole('dialog').locator('code').textContent();
  await shot('join-string');
  await button('Done').click();
  assert.ok(newJoinString.startsWith(`${server.url}/join/`) && newJoinString !== joinString, newJoinString);
  await confirm('Revoke', spare);
  await row('Runners', spare).waitFor({ state: 'detached' });

  const [{ id }] = JSON.parse(server.admin('login', 'list', '--json'));
  await confirm('Revoke', id);
  await row('Sign-ins', id).waitFor({ state: 'detached' });
  assert.equal(await statusOf('/api/app/agents', { cookie }), 401);

  await confirm('Revoke tokens', 'Harbour 港');
  const newToken = await page.getByRole('dialog').locator('code').textContent();
  await button('Done').click();
  const statusFor = (token) => statusOf('/api/app/tools', { authorization: `Bearer ${token}` });
  assert.deepEqual([await statusFor(server.token), await statusFor(newToken)], [401, 200]);

  await page.getByLabel('Search: Audit trail').fill('ACCOUNT-ROTATE');
  await row('Audit trail', 'runner-set').first().waitFor({ state: 'detached' });
  assert.match(
    (await rows('Audit trail').allInnerTexts()).join(),
    /^[^\t]+\tadmin night shift\taccount-rotate\t[^,]*$/,
  );

  await button('Sign out').click();
  await page.getByLabel('Login token').fill(token);
  const browsers = JSON.parse(server.admin('token', 'list', '--json')).filter(({ device }) => device);
  assert.equal(browsers.length, process.env.SHOTS ? 1 : 0);
  await button('Sign in').click();
  const { id: tokenId } = JSON.parse(server.admin('token', 'list', '--json')).find(({ device }) => !device);
  await confirm('Revoke', tokenId);
  await page.getByLabel('Login token').waitFor();
  assert.equal(server.admin('token', 'list', '--json'), '[]');
  assert.equal((await signInWith(token)).status, 401);
});
