// A real browser plays a person who uses the clipboard with a desktop's applications.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from './connect.mjs';
import { cli, person, until } from './person.mjs';

const desktopTest = (name, body) => test(name, { skip: process.platform !== 'linux' }, body);

/** Starts an application on a desktop, and has a person take that over. */
async function driving(t, application, command) {
  const agent = await connect(['--session', application, '--computer', 'sandbox']);
  t.after(() => agent.client.close().then(() => cli('end', '--close', application)));
  const device = { viewport: { width: 1440, height: 900 }, permissions: ['clipboard-read', 'clipboard-write'] };
  const own = await person(t, application, device);
  await agent.js(`await agent.computer.shell(${JSON.stringify(`${command} &`)});
    await (await agent.computerUse.getApp('${application}')).getScreenshot(); await agent.human.ask('Please paste')`);
  await own.page.goto(cli('panel', application));
  await own.takeOver();
  const copy = (text) => own.page.evaluate((text) => navigator.clipboard.writeText(text), text);
  /** Waits, as the agent, until a command prints a text. */
  const prints = (command, text) =>
    until(`${command} to print ${text}`, async () => {
      const printed = await agent.js(`(await agent.computer.shell(${JSON.stringify(command)})).stdout.trim()`);
      return JSON.stringify(printed).includes(`=> ${text}`);
    });
  return { ...own, copy, prints };
}

desktopTest('a long paste and a save both arrive before a handback that follows at once', async (t) => {
  const { page, copy, handBack, prints } = await driving(t, 'mousepad', 'touch notes.txt; mousepad notes.txt');
  await copy('x'.repeat(200_001));
  await page.keyboard.press('Control+v');
  await page.getByText('The desktop takes text of up to 200 kB').waitFor();
  await copy('x'.repeat(4000));
  await page.keyboard.press('Control+v');
  await page.keyboard.press('Control+s');
  await handBack();
  await prints('wc -c < notes.txt', '4000');
  assert.equal(await page.getByText('Your control has lapsed').count(), 0);
});

desktopTest('a terminal takes a paste with Shift', async (t) => {
  const { page, copy, handBack, prints } = await driving(t, 'lxterminal', "lxterminal -e 'head -n 1 > line.txt'");
  await copy('from the person');
  await page.keyboard.press('Control+Shift+V');
  await page.keyboard.press('Enter');
  await handBack();
  await prints('cat line.txt', 'from the person');
});

desktopTest("a file manager pastes the file that was copied in it, and not the person's own clipboard", async (t) => {
  const setUp = 'mkdir from to; echo fees > from/fees.txt; pcmanfm "$PWD/from"';
  const { page, copy, handBack, prints } = await driving(t, 'pcmanfm', setUp);
  await copy('the password');
  for (const key of ['Control+a', 'Control+c', 'Control+l', 'End', 'Backspace', 'Backspace', 'Backspace', 'Backspace'])
    await page.keyboard.press(key, { delay: 100 });
  await page.keyboard.type('to\n', { delay: 100 });
  await page.keyboard.press('Control+v');
  await handBack();
  await prints('cat to/fees.txt', 'fees');
});
