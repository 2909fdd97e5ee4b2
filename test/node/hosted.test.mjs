// A real browser plays a person at a fleet's panel. SHOTS names a folder for pictures of each stage.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { daemon, serve } from './fleet.mjs';

test('a person signs in, sees the runners, takes over, and is signed out by a revocation', async (t) => {
  const server = await serve('--no-runner');
  t.after(() => server.stop());
  const runner = await daemon(
    ['runner', '--policy', 'local', '--join', server.admin('runner', 'add', '<b>quay-1')],
    'joined',
  );
  t.after(() => runner.stop());
  server.admin('runner', 'add', 'quay-2');
  server.admin('runner', 'add', 'quay-3');
  server.admin('runner', 'disable', 'quay-3');
  await server.cell(
    'bot',
    `await page.goto('${process.env.SITE}'); await page.getByLabel('Boat name').focus(); await agent.human.ask('Please name the boat')`,
  );

  const authorization = `Bearer ${server.admin('account', 'add', 'another')}`;
  const init = { method: 'POST', headers: { authorization }, body: '{"code": "1"}' };
  assert.ok((await fetch(`${server.url}/api/app/agents/theirs/cells`, init)).ok);

  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 760 } });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  async function shot(name) {
    for (const width of process.env.SHOTS ? [375, 1100] : []) {
      await page.setViewportSize({ width, height: 760 });
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: `${process.env.SHOTS}/hosted-${name}-${width}-${colorScheme}.png` });
      }
    }
  }
  const press = (name) => page.getByRole('button', { name, exact: true }).last().click();
  async function signIn(token) {
    await page.getByLabel('Login token').fill(token);
    await press('Sign in');
  }

  await page.goto(server.url);
  await signIn(server.token);
  await page.getByText("That is an agent's token").waitFor();
  await shot('sign-in');
  await signIn('x'.repeat(5000));
  await page.getByText('That token is wrong').waitFor();
  await signIn(` ${server.login} `);
  const runners = page.getByRole('region', { name: 'Runners' }).getByRole('listitem');
  await runners.first().waitFor();
  assert.match(
    (await runners.allTextContents()).join('|'),
    /^<b>quay-1Online.*Your sessions: 1\|quay-2Offline\|quay-3Disabled$/,
  );
  await page.getByRole('link', { name: 'Please name the boat' }).waitFor();
  await shot('overview');

  await page.getByRole('link', { name: 'Please name the boat' }).click();
  await press('Take over');
  await page.getByText('You have control').waitFor();
  await page.waitForFunction(
    () => document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data[3] > 0,
  );
  await press('Hand back');
  await page.getByLabel('Note for the agent').fill('It is the Tern');
  await press('Hand back');
  assert.match(await server.cell('bot', '(await agent.human.wait()).notes'), /It is the Tern/);

  await runner.stop('SIGKILL');
  await page.getByText('Runner offline').waitFor();
  await shot('lost');
  server.admin('runner', 'remove', '<b>quay-1');
  await page.locator('.banner').getByText('An admin removed its runner.').waitFor();
  assert.match(await server.cell('bot', '1'), /It will not come back/);

  const logins = () => JSON.parse(server.admin('login', 'list', '--json'));
  const [{ name, value, path }] = await page.context().cookies();
  const list = () => fetch(`${server.url}${path}api/app/agents`, { headers: { cookie: `${name}=${value}` } });
  assert.deepEqual([(await list()).status, logins().length], [200, 1]);
  await press('Sign out');
  await page.getByLabel('Login token').waitFor();
  assert.deepEqual([(await list()).status, logins().length], [401, 0]);

  for (const end of [
    () => server.admin('login', 'revoke', 'Harbour 港', logins()[0].id),
    () => server.admin('account', 'rotate', 'Harbour 港'),
  ]) {
    await signIn(server.login);
    await page.getByRole('button', { name: 'Sign out' }).waitFor();
    end();
    await page.getByText('Your login has ended').waitFor();
  }
  await shot('revoked');

  // An account that is removed during a takeover.
  const another = await daemon(
    ['runner', '--policy', 'local', '--join', server.admin('runner', 'add', 'quay-4')],
    'joined',
  );
  t.after(() => another.stop());
  assert.ok((await fetch(`${server.url}/api/app/agents/later/cells`, init)).ok);
  await page.goto(`${server.url}/#/s/later`);
  await signIn(server.admin('account', 'login', 'another'));
  await page.getByRole('button', { name: 'Take over' }).waitFor();
  server.admin('session', 'release', 'another', 'later');
  await page.locator('.banner').getByText('An admin released it from its runner').waitFor();
  await shot('released');
  assert.ok((await fetch(`${server.url}/api/app/agents/later/cells`, init)).ok);
  await press('Take over');
  await page.locator('.pill.you').waitFor();
  server.admin('account', 'remove', 'another');
  await page.getByText(/Your login has ended.*control/).waitFor();
  assert.deepEqual(faults, []);
});
