// A real browser plays a person who answers approvals and keeps secrets in the panel.
import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { connect } from './connect.mjs';
import { cli, PHONE, person, serveSite, until } from './person.mjs';
import { fewerIfShort } from './short.mjs';

const sent = [];
const url = await serveSite({
  '/': `<h1>Harbour bank</h1><form method=post action=/pay><p><label>To <input name=to value="<img src=x onerror=alert(1)>"></label>
    <p><label>Amount <input name=amount value="40 pounds"></label><p><label>Password <input name=password type=password></label>
    <p><button style="margin-left: 200px; padding: 20px">Pay now</button></form>`,
  '/pay': async (request, response) => {
    sent.push(new URLSearchParams(await text(request)).get('password'));
    response.end('<title>Paid</title>');
  },
});

const DEVICES = { phone: PHONE, desk: { viewport: { width: 1440, height: 900 } } };

for (const [name, device] of fewerIfShort(1, Object.entries(DEVICES))) {
  test(`a person adds a secret, and answers each kind of approval, on a ${name}`, async (t) => {
    const { page, button, shot } = await person(t, `trust-${name}`, device);
    const agent = await connect([
      '--session',
      name,
      '--secrets',
      name,
      '--confirm',
      'click:pay',
      '--confirm',
      'writes',
    ]);
    t.after(() => agent.client.close().then(() => cli('end', '--close', name)));
    const cell = async (code) => {
      const { content } = await agent.client.callTool({ name: 'js', arguments: { code } });
      return content.map((block) => block.text).join('\n');
    };
    await cell(`await page.goto('${url}')`);
    sent.length = 0;

    await page.goto(cli('panel'));
    await page.getByRole('link', { name: 'Secrets' }).click();
    await button('Add a secret').click();
    await page.getByLabel('Name').fill(name);
    await page.getByLabel('Sites on which').fill(url);
    await page.getByLabel('Password or code').fill('abc');
    await button('Save').click();
    await page.getByText('too short').waitFor();
    await page.getByLabel('Password or code').fill('kittiwake77');
    await shot('add');
    await button('Save').click();
    await button(`Remove ${name}`).waitFor();
    await shot('secrets');
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), device.viewport.width);
    assert.doesNotMatch(await page.content(), /kittiwake77/);

    const paying = cell(
      `await page.getByLabel('Password').fill(secret('${name}')); await page.click('button'); await page.title()`,
    );
    await page.getByText('Activate "Pay now"').waitFor();
    await until('the title', async () => (await page.title()).startsWith('(1)'));
    await page.getByRole('link', { name: 'Open' }).click();
    const picture = page.getByAltText('The page, with the control marked');
    await until('the picture', () => picture.evaluate((image) => image.naturalWidth > 0));
    const [whole, mark] = [await picture.boundingBox(), await page.locator('.marked').boundingBox()];
    assert.ok(Math.abs(((mark.x - whole.x) / whole.width) * 1280 - 208) < 8, 'the mark is on the button');
    await button('Approve').click({ trial: true });
    await shot('control');
    await button('Approve').click();

    await page.getByRole('row', { name: 'amount 40 pounds' }).waitFor();
    await page.getByRole('row', { name: `password [secret:${name}]` }).waitFor();
    await page.getByRole('row', { name: 'to <img src=x onerror=alert(1)>' }).waitFor();
    await page.getByPlaceholder('Note for the agent').press('Enter');
    await button('Approve').click({ trial: true });
    await shot('request');
    assert.deepEqual(sent, []);
    await button('Approve').click();
    assert.match(await paying, /=> Paid/);
    assert.deepEqual(sent, ['kittiwake77']);

    const asking =
      cell(`await page.goto('${url}'); await page.getByLabel('To').fill(await agent.human.askSecret('The code by SMS'));
      await agent.human.confirm('Close the account?')`);
    await page.getByLabel('Password or code').fill('481516');
    await shot('ask');
    await button('Send').click();
    await page.getByRole('form', { name: 'The agent asks' }).getByPlaceholder('Note for the agent').fill('Not today');
    await button('Decline').click();
    assert.match(await asking, /=> false.*declined.*Not today/s);
    await page.getByRole('complementary').getByText('Not today').first().waitFor();
    await shot('timeline');

    await page.getByRole('link', { name: 'Secrets' }).click();
    await button(`Remove ${name}`).click();
    await button('Remove').click();
    await page.getByText('There is no secret yet').waitFor();
  });
}
