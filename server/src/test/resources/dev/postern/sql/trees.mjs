// Usage: node trees.mjs LIBPG_QUERY STATEMENTS
// STATEMENTS is a file with a JSON array of strings. Prints one line per statement: a digest of its PostgreSQL parse
// tree without positions, or "invalid".
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const { loadModule, parseSync } = createRequire(import.meta.url)(process.argv[2]);
await loadModule();

const POSITION_KEY = /location$|^stmt_len$|list_(start|end)$/;

// PostgreSQL keeps the spelling of a number that does not fit 32 bits.
function toDecimal(number) {
  const [, sign, digits] = number.replaceAll('_', '').match(/^(-?)(.*)$/);
  return sign + (/^0[box]/i.test(digits) ? BigInt(digits) : digits);
}

function serializeTree(sql) {
  let statements;
  try {
    statements = parseSync(sql).stmts;
  } catch {
    return null;
  }
  return JSON.stringify(statements, (key, value) =>
    POSITION_KEY.test(key) ? undefined : key === 'fval' && typeof value === 'string' ? toDecimal(value) : value,
  );
}

const computeDigest = (text) => (text === null ? 'invalid' : createHash('sha256').update(text).digest('hex'));
const statements = JSON.parse(readFileSync(process.argv[3], 'utf8'));
process.stdout.write(statements.map((sql) => `${computeDigest(serializeTree(sql))}\n`).join(''));
