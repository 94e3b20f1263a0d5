// An agent for any OpenAI-compatible endpoint, with the skills in ./skills under the policy `strict`:
//   SANDBOX_MODEL_KEY=... node agent-loop.js https://api.example.com/v1 MODEL "Summarize this: ..."
import { randomUUID } from 'node:crypto';
import { createSandbox } from 'skill-sandbox';

const MAX_TURNS = 12;
const [endpoint, model, request] = process.argv.slice(2);
const key = process.env.SANDBOX_MODEL_KEY;
if (!request) {
  console.error('Usage: node agent-loop.js ENDPOINT MODEL REQUEST');
  process.exit(2);
}

async function ask(messages, tools) {
  const response = await fetch(`${endpoint.replace(/\/$/, '')}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ model, messages, tools }),
  });
  if (!response.ok) throw new Error(`The endpoint answered with status ${response.status}.`);
  return (await response.json()).choices[0].message;
}

async function solve(tools) {
  // Calls that share it get the policy's guard rails against loops.
  const taskId = randomUUID();
  const messages = [
    { role: 'system', content: `Answer briefly.\n${await tools.prompt()}` },
    { role: 'user', content: request },
  ];
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const message = await ask(messages, await tools.definitions('openai'));
    if (!message.tool_calls?.length) return message.content ?? '';
    messages.push(message);
    for (const call of message.tool_calls) messages.push(await tools.call(call, { taskId }));
  }
  throw new Error(`The model gave no answer in ${MAX_TURNS} turns.`);
}

await using sandbox = await createSandbox({ policy: 'strict' });
// A model may repeat what a skill gave it, and a terminal acts on control characters.
console.log((await solve(sandbox.tools())).replace(/(?![\n\t])\p{Cc}/gu, ''));
