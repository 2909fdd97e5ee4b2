// Runs the same scripts in a cell and in Playwright, and compares what they say. Then it checks that
// the scripts have used every member that wheelhouse has, and that the docs list the other members.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { after, before, test } from 'node:test';
import { expect } from '@playwright/test';
import { chromium, devices } from 'playwright-core';
import { connect } from './connect.mjs';
import * as assertions from './playwright/assertions.mjs';
import * as elements from './playwright/elements.mjs';
import { collectSamples, membersOf } from './playwright/members.mjs';
import * as network from './playwright/network.mjs';
import * as pages from './playwright/pages.mjs';
import { site as server } from './playwright/site.mjs';

// Node 20 lacks this method, which the scripts use.
Promise.withResolvers ??= () => {
  const resolvers = {};
  resolvers.promise = new Promise((resolve) => Object.assign(resolvers, { resolve }));
  return resolvers;
};

const scripts = { ...elements, ...pages, ...network, ...assertions };

/** Runs on both sides. It gives a script a new context, and returns what the script said, as JSON lines. */
async function play(script, given) {
  const lines = [];
  const say = (...values) => lines.push(JSON.stringify(values));
  const failure = (promise, words = '') =>
    promise.then(
      () => 'no error',
      (error) => [error.name === 'TimeoutError', error.message.includes(words) || error.message],
    );
  const context = await given.browser.newContext();
  try {
    await script({ ...given, context, page: await context.newPage(), say, failure });
  } finally {
    await context.close();
  }
  return lines;
}

/** Parses the lines, so that the order of an object's keys does not count. */
const parse = (lines) => lines.map((line) => JSON.parse(line));

let browser, ours, site, folder, classNames;
const used = new Set();

const playInPlaywright = (script) => play(script, { browser, expect, devices, fs, site, folder });

async function playInCell(script) {
  const given = `{ browser, expect, devices, fs: require('node:fs'), site: '${site}', folder: nodeRepl.tmpDir }`;
  const [{ text }] = await ours.js(`JSON.stringify(await (${play})(${script}, ${given}))`);
  return JSON.parse(text.slice('=> '.length).split('\n')[0]);
}

/** Makes each method of Playwright's class note in `used` that a script has called it. */
function noteCalls(className, prototype) {
  for (const name of membersOf(className)) {
    const method = prototype[name];
    if (typeof method !== 'function') continue;
    prototype[name] = function (...args) {
      const caller = new Error().stack.split('\n')[2];
      if (caller.includes('/node/playwright/')) used.add(`${className}.${name}`);
      return method.apply(this, args);
    };
  }
}

before(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  site = `http://127.0.0.1:${server.address().port}`;
  folder = fs.mkdtempSync(`${tmpdir()}/playwright-`);
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: [
      '--disable-background-networking',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
    ],
  });
  ours = await connect(['--max-output', '0']);
  await playInPlaywright(async (given) => {
    const samples = await collectSamples(given);
    classNames = Object.keys(samples);
    for (const name of classNames) noteCalls(name, Object.getPrototypeOf(samples[name]));
  });
});

after(async () => {
  await Promise.all([browser?.close(), ours?.client.close()]);
  server.close().closeAllConnections();
  fs.rmSync(folder, { recursive: true });
});

for (const [name, script] of Object.entries(scripts)) {
  test(name, async () => {
    const [theirs, mine] = await Promise.all([playInPlaywright(script), playInCell(script)]);
    assert.ok(theirs.length > 0);
    assert.deepEqual(parse(mine), parse(theirs));
  });
}

/** Runs in a cell. It says of each member whether it is a method, a property, refused with advice, or absent. */
async function classifyMembers(given, collect, membersByClass) {
  const samples = await collect(given);
  for (const [className, names] of Object.entries(membersByClass)) {
    for (const name of names) {
      const member = samples[className][name];
      let kind = { undefined: 'absent', function: 'method' }[typeof member] ?? 'property';
      try {
        member.noSuchMethod();
      } catch (error) {
        if (error.code === 'capability_unsupported') kind = 'refused';
      }
      given.say(className, name, kind);
    }
  }
}

/** These members are not compared, for the reasons given. */
const NOT_COMPARED = {
  'Browser.close': 'it would end the session that the scripts share',
  'Page.webmcp': 'Playwright needs a flag of Chromium for it',
  'Frame.webmcp': 'Playwright needs a flag of Chromium for it',
};

test('every member is compared, or is refused and listed in the docs', async (t) => {
  const membersByClass = Object.fromEntries(classNames.map((name) => [name, membersOf(name)]));
  const members = parse(
    await playInCell(`(given) => (${classifyMembers})(given, ${collectSamples}, ${JSON.stringify(membersByClass)})`),
  );
  const source = Object.values(scripts).join();
  const docs = fs.readFileSync(new URL('../../docs/compatibility.md', import.meta.url), 'utf8');
  const isCovered = {
    // Playwright sets on() and off() on each object, where noteCalls does not see them.
    method: (className, name) => used.has(`${className}.${name}`) || /^(on|off)$/.test(name),
    property: (_, name) => source.includes(`.${name}`),
    refused: (_, name) => new RegExp(`[.\`]${name}\``).test(docs),
    absent: () => false,
  };
  const gaps = members.filter(
    ([className, name, kind]) => !isCovered[kind](className, name) && !NOT_COMPARED[`${className}.${name}`],
  );
  assert.deepEqual(
    gaps.map((gap) => gap.join(' ')),
    [],
  );

  const refused = members.filter(([, , kind]) => kind === 'refused').length;
  t.diagnostic(`wheelhouse has ${members.length - refused} of ${members.length} members`);
  assert.ok(members.length > 500 && refused <= 28, `${refused} of ${members.length} members are refused`);
});
