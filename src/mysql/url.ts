/** What a `mysql://` URL asks for. Its TLS parameters mean what the options of the `mysql` client mean. */
import { isIP } from 'node:net';
import { InputError } from '../errors/expected.ts';
import { type Place, readTls, type Spelling, type Tls, verifyAdvice } from '../net/database-tls.ts';
import { noteIgnored, parseWholeUrl } from '../net/database-url.ts';
import { isLoopbackHost } from '../net/loopback.ts';

export interface MysqlUrl {
  /** The URL, left with only the parameters that the driver reads. */
  uri: string;
  tls: Tls;
  /** The driver's own `ssl` parameter: its options, or the name of a profile. It replaces `tls`. */
  ssl: object | 'Amazon RDS' | undefined;
  /** What is ignored, or read otherwise than it is written. */
  notes: string[];
}

const SPELLING: Spelling = {
  mode: 'ssl-mode',
  ca: 'ssl-ca',
  cert: 'ssl-cert',
  key: 'ssl-key',
  DISABLED: 'DISABLED',
  PREFERRED: 'PREFERRED',
  REQUIRED: 'REQUIRED',
  VERIFY_CA: 'VERIFY_CA',
  VERIFY_IDENTITY: 'VERIFY_IDENTITY',
};

export const VERIFY_ADVICE = verifyAdvice(SPELLING);

/** These say how to reach the server and log in. The driver's others would change how an answer is read. */
const PASSED_ON = [
  'socketPath',
  'compress',
  'password2',
  'password3',
  'enableCleartextPlugin',
  'allowPublicKeyRetrieval',
  'serverPublicKey',
];

export function parseMysqlUrl(text: string): MysqlUrl {
  const url = parseWholeUrl(text);
  if (url?.protocol !== 'mysql:' || !url.hostname) {
    throw new InputError(
      'expected mysql://user:password@host:port/database, with the password percent-encoded',
    );
  }
  const ssl = takeDriverSsl(url.searchParams);
  const { tls, notes, others } = readTls(url.searchParams, ssl ? 'loopback' : placeOf(url), SPELLING);
  if (ssl && others.length < url.searchParams.size)
    throw new InputError('expected ssl, or ssl-mode and its files, found both');
  checkHostName(tls, url.hostname);
  notes.push(...others.filter((name) => !PASSED_ON.includes(name)).map(noteIgnored));
  url.search = String(
    new URLSearchParams([...url.searchParams].filter(([name]) => PASSED_ON.includes(name))),
  );
  return { uri: url.href, tls, ssl, notes };
}

function placeOf({ hostname, searchParams }: URL): Place {
  // The driver uses the last one. If that is empty or `null`, it connects to the host.
  if (searchParams.getAll('socketPath').at(-1)?.includes('/')) return 'socket';
  return isLoopbackHost(hostname.toLowerCase()) ? 'loopback' : 'remote';
}

function takeDriverSsl(parameters: URLSearchParams): MysqlUrl['ssl'] {
  const value = parameters.getAll('ssl').find((each) => each === 'Amazon RDS' || each.startsWith('{'));
  if (value === undefined) return undefined;
  parameters.delete('ssl', value);
  try {
    return value === 'Amazon RDS' ? value : JSON.parse(value);
  } catch {
    throw new InputError('expected ssl to be JSON; ssl-mode=REQUIRED is simpler');
  }
}

/** For an address, the driver would compare the certificate with the name `localhost`. */
function checkHostName({ mode, isImplied }: Tls, hostname: string): void {
  if (mode !== 'VERIFY_IDENTITY' || !(isIP(hostname) || hostname.startsWith('['))) return;
  throw new InputError(
    isImplied
      ? `an IP address cannot be checked against a certificate. ${VERIFY_ADVICE}`
      : 'ssl-mode=VERIFY_IDENTITY needs a host name; for an address, use VERIFY_CA',
  );
}
