// Calls tools that require input with the official client, and prints the results and the prompts as JSON.
// Standard input: {transport, revision, tools} with {command} or {url, token}.
import { json } from 'node:stream/consumers';
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const { transport, revision, tools, command, url, token } = await json(process.stdin);
const authProvider = { token: async () => token };
const transports = {
  stdio: () => new StdioClientTransport({ command: command[0], args: command.slice(1) }),
  http: () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider }),
  sse: () => new SSEClientTransport(new URL(`${url}/sse`), { authProvider }),
};

const client = new Client(
  { name: 'input-requests', version: '1' },
  { capabilities: { elicitation: {} }, versionNegotiation: { mode: revision } },
);
const output = { results: [], prompts: [], errors: [] };
client.onerror = (error) => output.errors.push(String(error));
client.setRequestHandler('elicitation/create', ({ params }) => {
  output.prompts.push(params.message);
  return { action: 'accept', content: { yes: true } };
});
await client.connect(transports[transport]());
output.revision = client.getNegotiatedProtocolVersion();
for (const name of tools) {
  const { content } = await client.callTool({ name, arguments: { message: `Run ${name}?` } });
  output.results.push(JSON.parse(content[0].text));
}
console.log(JSON.stringify(output));
await client.close();
