// Drives a server with the official client, and prints the results as JSON.
// Standard input: {transport, revision, calls: {TOOL: ARGUMENTS}} with {command, env} or {url, token}.
import { json } from 'node:stream/consumers';
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const { transport, revision, calls, command, env, url, token } = await json(process.stdin);
const authProvider = { token: async () => token };
const transports = {
  stdio: () => new StdioClientTransport({ command: command[0], args: command.slice(1), env }),
  http: () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider }),
  sse: () => new SSEClientTransport(new URL(`${url}/sse`), { authProvider }),
};
const modes = { legacy: 'legacy', auto: 'auto', modern: { pin: '2026-07-28' } };

const client = new Client({ name: 'every-tool', version: '1' }, { versionNegotiation: { mode: modes[revision] } });
const results = { tools: {}, errors: [] };
client.onerror = (error) => results.errors.push(String(error));
await client.connect(transports[transport]());
results.revision = client.getNegotiatedProtocolVersion();
results.instructions = client.getInstructions();

for (const { name } of (await client.listTools()).tools) {
  results.tools[name] = await client.callTool({ name, arguments: calls[name] ?? {} });
}
results.failure = await client.callTool({ name: 'query', arguments: { sql: 'SELECT nothing' } });

const { resources } = await client.listResources();
results.resources = await Promise.all(resources.map(({ uri }) => client.readResource({ uri })));
const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
results.completion = await client.complete({
  ref: { type: 'ref/resource', uri: uriTemplate },
  argument: { name: 'table', value: 'or' },
  context: { arguments: { schema: 'public' } },
});
results.prompts = [];
for (const { name, arguments: parameters = [] } of (await client.listPrompts()).prompts) {
  const values = Object.fromEntries(parameters.filter((it) => it.required).map((it) => [it.name, 'SELECT 1']));
  results.prompts.push(await client.getPrompt({ name, arguments: values }));
}

console.log(JSON.stringify(results));
await client.close();
