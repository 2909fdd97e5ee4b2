// A program that uses the client which generated-client.test.mjs generates beside it, as api.ts.
import * as api from './api.ts';

interface Place {
  baseUrl: string;
  agentToken: string;
  personToken: string;
}

/** An agent asks for a person, who takes over, types and hands back. It returns what the agent then reads. */
export async function story({ baseUrl, agentToken, personToken }: Place): Promise<string> {
  const agent = { baseUrl, headers: { authorization: `Bearer ${agentToken}` } };
  const person = { baseUrl, headers: { authorization: `Bearer ${personToken}` } };
  const session = '船/1';
  async function run(code: string): Promise<string> {
    const result: api.ToolResult = await api.runCell(session, { code }, {}, agent);
    return (result.content ?? []).map((block) => block.text).join('\n');
  }

  await run(`await page.setContent('<input>'); await page.focus('input'); await agent.human.ask('Name the boat')`);
  const listing: api.Listing = await api.listSessions(person);
  const asked = listing.agents?.find(({ id }) => id === session)?.card.request;

  const { controlId, token }: api.Hold = await api.takeControl(session, { requestId: 'take' }, {}, person);
  const { id: frameId, generation }: api.Frame = await api.getFrame(session, {}, person);
  const action = { kind: 'text', text: 'Tern' };
  await api.sendInput(session, { controlId, token, requestId: 'type', frameId, generation, action }, {}, person);
  await api.giveBackControl(session, { controlId, token, notes: 'Named' }, {}, person);

  return `${asked}: ${await run(`[(await agent.human.wait()).notes, await page.inputValue('input')].join()`)}`;
}

// @ts-expect-error A cell must have code, which shows that the types are more than `any`.
export const withoutCode: api.Cell = { title: 'Nothing' };
