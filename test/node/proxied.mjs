// The person of TestATakeoverThroughATLSProxyAndTwoServers, which gives PANEL and LOGIN.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { person } from './person.mjs';

test('a person signs in, takes over, types and hands back', async (t) => {
  const { context, page, button, takeOver, handBack } = await person(t, 'proxied', { ignoreHTTPSErrors: true });
  await page.goto(process.env.PANEL);
  await page.getByLabel('Login token').fill(process.env.LOGIN);
  await button('Sign in').click();
  await page.getByRole('region', { name: 'Needs you' }).getByRole('link').click();
  assert.ok((await context.cookies())[0].secure);
  await takeOver();
  await page.waitForResponse((response) => response.url().endsWith('/renew') && response.ok());
  await page.keyboard.type('Tern');
  await handBack();
  await page.locator('.steps').getByText('Name the boat').first().waitFor();
});
